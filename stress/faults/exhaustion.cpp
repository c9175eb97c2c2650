// The process really runs out of memory, descriptors or threads, under limits that it sets itself.

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <belfry/belfry.hpp>
#include <cstdio>
#include <new>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "faults/faults.hpp"
#include "faults/injection.hpp"
#include "support/process.hpp"
#include "support/tally.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t megabyte = std::size_t{1} << 20U;

/// Lowers a soft limit for a scope.
class Limit {
 public:
  using Resource = decltype(RLIMIT_AS);

  Limit(Resource resource, rlim_t value) : resource_(resource) {
    getrlimit(resource, &before_);
    const rlimit lowered{value, before_.rlim_max};
    require(setrlimit(resource, &lowered) == 0, "the check can lower its own limit");
  }
  Limit(const Limit&) = delete;
  Limit& operator=(const Limit&) = delete;
  ~Limit() { setrlimit(resource_, &before_); }

 private:
  Resource resource_;
  rlimit before_{};
};

/// Takes all the memory that is left, down to the smallest blocks.
class Hoard {
 public:
  Hoard() {
    for (std::size_t bytes = megabyte; bytes >= sizeof(void*);
         bytes -= bytes > 1024 ? bytes / 2 : 8) {
      while (void* const block = ::operator new(bytes, std::nothrow)) {
        last_ = new (block) Link{last_};
      }
    }
  }
  Hoard(const Hoard&) = delete;
  Hoard& operator=(const Hoard&) = delete;
  ~Hoard() {
    while (last_ != nullptr) ::operator delete(std::exchange(last_, last_->previous));
  }

 private:
  struct Link {
    Link* previous;
  };
  Link* last_ = nullptr;
};

void add_until_refused(belfry::Scheduler& timers, Tally& tally, std::vector<belfry::TimerId>& ids) {
  try {
    while (ids.size() < ids.capacity()) {
      ids.push_back(tally.added(timers.run_after(far_off, tally.callback())));
    }
    fail("the limit on memory is reached");
  } catch (const std::bad_alloc&) {
    require(timers.size() == ids.size(), "an add that throws has added nothing");
  }
}

template <class Driver>
void require_it_works(Driver& timers) {
  Tally tally;
  tally.added(timers.run_after(100us, tally.callback(100us)));
  await("a scheduler that was constructed works", [&] {
    if constexpr (std::is_same_v<Driver, belfry::TimerLoop>) timers.run_due();
    return tally.alive() == 0;
  });
  tally.settle();
}

/// False if the construction fails, in which case the error must name one of `calls`.
template <class Driver>
bool try_to_construct(std::initializer_list<std::string_view> calls) {
  try {
    Driver timers({.workers = 3});
    require_it_works(timers);
    return true;
  } catch (const std::system_error& error) {
    const std::string_view message = error.what();
    require(
        std::ranges::any_of(calls, [&](auto call) { return message.find(call) != message.npos; }),
        "the error names the call that failed");
    return false;
  }
}

/// Tries while `shortage()`'s result lives. Either way, nothing may be left behind. It uses a new
/// thread, as a thread keeps a small note of the last scheduler that it called until it exits.
template <class Driver, class Shortage>
bool construct_under(const Shortage& shortage, std::initializer_list<std::string_view> calls) {
  const std::size_t threads = running_threads();
  const std::size_t descriptors = open_descriptors();
  const std::int64_t blocks = live_allocations();
  bool constructed = false;
  std::thread([&] {
    [[maybe_unused]] const auto scope = shortage();
    constructed = try_to_construct<Driver>(calls);
  }).join();
  require(live_allocations() == blocks, "a construction leaks no memory");
  require(open_descriptors() == descriptors, "a construction leaks no descriptor");
  await("a construction leaks no thread", [&] { return running_threads() == threads; });
  return constructed;
}

template <class Driver>
void raise_descriptors_until_enough() {
  rlim_t limit = open_descriptors();
  int failures = 0;
  while (!construct_under<Driver>([&] { return Limit(RLIMIT_NOFILE, limit); },
                                  {"epoll_create1", "eventfd", "timerfd_create"})) {
    ++limit;
    require(++failures < 16, "a few descriptors are enough");
  }
  require(failures > 0, "construction fails with no descriptor to spare");
}

}  // namespace

void run_out_of_memory() {
  // With one arena, no thread has address space in reserve that the hoard cannot reach.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
  const Watchdog watchdog;
  Tally tally;
  belfry::TimerService timers({.workers = 2});
  std::vector<belfry::TimerId> ids;
  ids.reserve(2'000'000);

  std::atomic<bool> exhausted{false};
  std::thread newcomer([&] {
    await("memory runs out", [&] { return exhausted.load(); });
    for (std::size_t i = 0; i < ids.size(); i += 2) {
      tally.cancelled(timers.cancel(ids[i]));
      heartbeat();  // each of these calls is slow, as it tries for memory again
    }
  });
  {
    const Limit limit(RLIMIT_AS, mapped_bytes() + 8 * megabyte);
    add_until_refused(timers, tally, ids);
    const Hoard hoard;
    exhausted = true;
    for (std::size_t i = 1; i < ids.size(); i += 2) {
      require(timers.reset(ids[i], 1ms), "reset works without memory");
    }
    newcomer.join();
    tally.settle();
  }
  require(tally.runs() == ids.size() / 2, "the timers that were moved run without memory");
  require_it_works(timers);
  require_empty(timers);
  std::printf("%zu timers were accepted before memory ran out, and all ended\n", ids.size());
}

void run_out_of_descriptors() {
  const Watchdog watchdog;
  raise_descriptors_until_enough<belfry::TimerService>();
  raise_descriptors_until_enough<belfry::TimerLoop>();
}

// RLIMIT_NPROC does not bind root, so each creation is made to fail in turn.
void run_out_of_threads() {
  const Watchdog watchdog;
  int spare = 0;
  const auto shortage = [&] {
    fail_thread_creation(spare);
    return spare;
  };
  while (!construct_under<belfry::TimerService>(shortage, {"pthread_create"})) ++spare;
  require(spare == 4, "construction fails at the timer thread, and at each of three workers");
}

}  // namespace stress
