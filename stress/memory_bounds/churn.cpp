// Memory follows the live timers, not the number that were added or cancelled.

#include <belfry/timer_service.hpp>
#include <cinttypes>
#include <cstdio>
#include <latch>
#include <thread>
#include <vector>

#include "memory_bounds/bounds.hpp"
#include "support/process.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;
using belfry::TimerId;

constexpr std::size_t live_timers = 10'000;
constexpr double allowed_megabytes = 16;

/// Runs `churn(pairs)`, which adds and cancels that many timers. The growth is from before the
/// first timer to the peak, so it includes the live ones and the threads' stacks.
template <class Churn>
void measure(belfry::Scheduler& timers, const Churn& churn) {
  const Watchdog watchdog;
  const std::uint64_t pairs = scaled(100'000'000);
  const std::size_t before = resident_bytes();
  churn(pairs);
  const double growth = static_cast<double>(peak_resident_bytes() - before) / 1e6;
  std::printf("%" PRIu64 " adds and as many cancels: resident memory grew by %.1f MB\n",
              timers.stats().cancelled, growth);
  require(timers.stats().cancelled >= pairs, "the check did all its work");
  require(growth < allowed_megabytes, "resident memory grows by less than 16 MB");
}

/// Each thread keeps its share of the live timers, and replaces the oldest again and again.
void churn_on_threads(belfry::Scheduler& timers, unsigned threads, std::uint64_t pairs,
                      belfry::Duration shortest_delay, belfry::Duration longest_delay) {
  Random random(1);
  on_threads(threads, random, [&](unsigned /*index*/, Random& own) {
    std::vector<TimerId> ids(live_timers / threads);
    for (std::uint64_t done = 0; done < pairs / threads; done += ids.size()) {
      for (TimerId& id : ids) {
        cancel_pending(timers, id);
        id = timers.run_after(shortest_delay + own.up_to(longest_delay - shortest_delay), [] {});
      }
      heartbeat();
    }
    for (const TimerId id : ids) cancel_pending(timers, id);
  });
}

}  // namespace

void sixteen_threads() {
  belfry::TimerService timers({.workers = 2});
  measure(timers,
          [&](std::uint64_t pairs) { churn_on_threads(timers, 16, pairs, far_off, 2 * far_off); });
}

/// Every slot is taken by one thread and freed by another, which then exits.
void short_lived_cancellers() {
  belfry::TimerService timers({.workers = 2});
  measure(timers, [&](std::uint64_t pairs) {
    std::jthread canceller;
    for (std::uint64_t done = 0; done < pairs; done += live_timers / 2) {
      std::vector<TimerId> ids(live_timers / 2);
      for (TimerId& id : ids) id = timers.run_after(far_off, [] {});
      canceller = std::jthread([&timers, ids = std::move(ids)] {
        for (const TimerId id : ids) cancel_pending(timers, id);
      });
      heartbeat();
    }
  });
}

/// The timers come due, and are cancelled while they wait for a worker.
void stuck_workers() {
  constexpr unsigned workers = 2;
  std::latch stuck(workers);
  std::latch released(1);
  belfry::TimerService timers({.workers = workers});
  for (unsigned i = 0; i < workers; ++i) {
    timers.post([&] {
      stuck.count_down();
      released.wait();
    });
  }
  measure(timers, [&](std::uint64_t pairs) {
    stuck.wait();
    churn_on_threads(timers, 2, pairs, 0us, 100us);
  });
  released.count_down();
}

/// They are all pending at once, an hour away, and are then moved to within a second.
void ten_million_pending() {
  const Watchdog watchdog;
  Tally tally;
  belfry::TimerService timers({.workers = 2});
  std::vector<TimerId> ids(scaled(10'000'000));
  for (TimerId& id : ids) {
    id = tally.added(timers.run_after(far_off, tally.callback()));
    heartbeat();
  }
  require(timers.size() == ids.size(), "every timer is pending");

  Random random(1);
  for (const TimerId id : ids) {
    require(timers.reset(id, random.up_to(1s)), "a pending timer can be moved");
    heartbeat();
  }
  for (std::uint64_t runs = 0; runs < ids.size(); runs = tally.runs()) {
    await("every pending timer runs", [&] { return tally.runs() > runs; });
    heartbeat();
    std::this_thread::sleep_for(10ms);
  }
  tally.settle();
  require_empty(timers);
  std::printf("%zu timers were pending at once, and all ran\n", ids.size());
}

}  // namespace stress
