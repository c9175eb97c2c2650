// Memory follows the present: not a spike that is over, nor schedulers that a thread hardly used.

#include <sys/resource.h>

#include <atomic>
#include <barrier>
#include <belfry/timer_loop.hpp>
#include <belfry/timer_service.hpp>
#include <cstdio>
#include <deque>
#include <latch>
#include <thread>
#include <vector>

#include "memory_bounds/bounds.hpp"
#include "support/process.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using belfry::TimerId;

constexpr std::uint64_t full_spike = 2'000'000;

double megabytes(std::size_t from, std::size_t to) {
  return (static_cast<double>(to) - static_cast<double>(from)) / 1e6;
}

/// The timer thread has then taken in all that this thread has sent.
void wait_for_a_post(belfry::Scheduler& timers) {
  Tally tally;
  tally.added(timers.post(tally.callback()));
  tally.settle();
}

void fill(belfry::Scheduler& timers, std::vector<TimerId>& ids, Random& random) {
  for (TimerId& id : ids) id = timers.run_after(far_off + random.up_to(far_off), [] {});
  wait_for_a_post(timers);
  heartbeat();
}

void make_a_spike(belfry::Scheduler& timers, std::vector<TimerId>& ids, Random& random) {
  fill(timers, ids, random);
  random.shuffle(ids);
  for (const TimerId id : ids) cancel_pending(timers, id);
  wait_for_a_post(timers);
  heartbeat();
}

/// Calls `body` while two other threads keep replacing `live` timers each.
template <class Body>
void beside_adders(belfry::Scheduler& timers, std::size_t live, Random& random, const Body& body) {
  std::latch adding(2);
  std::atomic<bool> done{false};
  on_threads(3, random, [&](unsigned index, Random& own) {
    if (index == 0) {
      adding.wait();
      body();
      done = true;
      return;
    }
    std::vector<TimerId> ids(live);
    fill(timers, ids, own);
    adding.count_down();
    while (!done) {
      TimerId& id = ids[own.below(ids.size())];
      cancel_pending(timers, id);
      id = timers.run_after(far_off, [] {});
    }
    for (const TimerId id : ids) cancel_pending(timers, id);
  });
}

void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  require(setrlimit(RLIMIT_NOFILE, &limit) == 0, "the check can raise its own soft limit");
}

}  // namespace

void trim_after_a_spike() {
  const Watchdog watchdog;
  Random random(1);
  belfry::TimerService timers({.workers = 2});
  std::vector<TimerId> old_ids(scaled(full_spike));
  const std::size_t before = resident_bytes();
  make_a_spike(timers, old_ids, random);
  const std::size_t peak = resident_bytes();

  std::size_t told = 0;
  std::size_t after = 0;
  beside_adders(timers, old_ids.size() / 4'000, random, [&] {
    told = timers.trim();
    after = resident_bytes();
  });
  const double spike = megabytes(before, peak);
  const double given_back = megabytes(after, peak);
  std::printf("%zu timers took %.1f MB; trim gave back %.1f MB, and said %.1f MB\n", old_ids.size(),
              spike, given_back, megabytes(0, told));
  require(given_back >= 0.8 * spike, "trim gives back four fifths of a spike");
  require(megabytes(0, told) > given_back / 2 && megabytes(0, told) < given_back * 2,
          "trim says about how much it gave back");

  std::vector<TimerId> new_ids(old_ids.size());
  fill(timers, new_ids, random);
  for (const TimerId id : old_ids) {
    require(timers.cancel(id) == belfry::CancelResult::gone, "no old id reaches a new timer");
  }
  for (const TimerId id : new_ids) cancel_pending(timers, id);
  require_empty(timers);
}

// Their slots are scattered over the whole spike's. Nothing is trimmed.
void repeat_after_a_spike() {
  constexpr int repeating = 20'000;
  const Watchdog watchdog;
  Random random(1);
  belfry::TimerService timers({.workers = 2});
  std::vector<TimerId> ids(scaled(full_spike));
  make_a_spike(timers, ids, random);

  const std::size_t resident = resident_bytes();
  const std::size_t mapped = mapped_bytes();
  for (int i = 0; i < repeating; ++i) timers.run_every(far_off, [] {});
  wait_for_a_post(timers);
  const double growth = megabytes(resident, resident_bytes());
  const double mapping = megabytes(mapped, mapped_bytes());
  std::printf("After a spike of %zu, %d repeating timers took %.1f MB, and mapped %.1f MB\n",
              ids.size(), repeating, growth, mapping);
  require(growth <= megabytes(0, std::size_t{200} * repeating),
          "a repeating timer takes at most 200 bytes, even after a spike");
  require(mapping < 16, "repeating timers map little address space, even after a spike");
}

// It measures while the threads live, as one that exits gives its share back.
void threads_on_many_loops() {
  constexpr unsigned threads = 16;
  const Watchdog watchdog;
  allow_all_descriptors();
  std::deque<belfry::TimerLoop> loops(scaled(1'000));
  std::vector<std::size_t> resident;
  resident.reserve(2);
  std::barrier measure(threads, [&]() noexcept { resident.push_back(resident_bytes()); });

  Random random(1);
  on_threads(threads, random, [&](unsigned /*index*/, Random& /*own*/) {
    measure.arrive_and_wait();
    for (belfry::TimerLoop& loop : loops) cancel_pending(loop, loop.run_after(far_off, [] {}));
    measure.arrive_and_wait();
  });
  const double each =
      1e6 * megabytes(resident[0], resident[1]) / threads / static_cast<double>(loops.size());
  std::printf("%u threads on %zu loops: %.0f bytes a thread and loop\n", threads, loops.size(),
              each);
  require(each <= 8 * 1024, "a thread costs a scheduler at most 8 KB");
}

}  // namespace stress
