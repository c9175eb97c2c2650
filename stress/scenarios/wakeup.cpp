// Each timer is added, moved or armed just as the service goes back to sleep, and nothing follows
// it. One lost wake-up, of the timer thread or of a worker, is therefore a hang.

#include <algorithm>
#include <array>
#include <atomic>
#include <belfry/timer_service.hpp>
#include <limits>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

class Waker {
 public:
  Waker(belfry::Scheduler& timers, Random& random) : timers_(timers), random_(random) {}

  void wake_once() {
    const Duration delay = random_.up_to(random_.pick<Duration>({0us, 0us, 10us, 100us}));
    const std::uint64_t turn = runs_ + 1;
    if (random_.one_in(3)) {
      prepare(turn);
      require(timer_.arm(delay), "a Timer can be armed as its run ends");
    } else if (random_.one_in(2)) {
      prepare(turn);
      add(delay);
    } else {
      const belfry::TimerId id = add(far_off);
      prepare(turn);
      require(timers_.reset(id, delay), "a pending timer can be moved");
    }
    await("a lone timer runs unaided", [&] { return runs_ == turn; });
  }

  [[nodiscard]] std::uint64_t runs() const { return runs_; }

 private:
  /// The pause sweeps the call across the service's way to sleep.
  void prepare(std::uint64_t turn) {
    spin_for(random_.up_to(random_.pick<Duration>({0us, 3us, 30us})));
    message_ = turn;
  }

  void count_run() {
    require(message_ == runs_ + 1, "a run sees what was done before the add, the move or the arm");
    ++runs_;
  }

  belfry::TimerId add(Duration delay) {
    const auto run = [this] { count_run(); };
    switch (random_.below(8)) {
      case 0:
        return timers_.run_at(std::chrono::system_clock::now() + delay, run);
      case 1:
        return timers_.run_at(belfry::BootClock::now() + delay, run);
      case 2:
        return timers_.after(delay).precise().run(run);
      case 3:
        return timers_.after(delay).slack(random_.up_to(100us)).run(run);
      case 4:
        return timers_.after(delay).priority(belfry::Priority::low).jitter(20us).run(run);
      case 5:
        return timers_.after(delay).coarse(1ns + random_.up_to(100us)).run(run);
      default:
        return timers_.run_after(delay, run);
    }
  }

  belfry::Scheduler& timers_;
  Random& random_;
  std::uint64_t message_ = 0;  // plain, for ThreadSanitizer
  std::atomic<std::uint64_t> runs_{0};
  belfry::Timer timer_ = timers_.make_timer([this] { count_run(); });
};

/// With an idle worker, a due callback does not wait for a blocked one.
void wake_past_a_blocked_worker(belfry::Scheduler& timers, Waker& waker) {
  std::atomic<bool> released{false};
  const belfry::TimerId blocker = timers.post([&] {
    await("a timer runs while another worker is blocked", [&] { return released.load(); });
  });
  waker.wake_once();
  released = true;
  timers.cancel_and_wait(blocker);
}

}  // namespace

std::uint64_t play_wakeup(Round& round) {
  const belfry::Options options = round.any_options();
  belfry::TimerService timers(options);
  if (round.random.one_in(2)) timers.run_after(2 * far_off, [] { fail("no timer runs early"); });

  // Two wakers race for one sleep. They keep in step, so neither's next timer rescues the other.
  constexpr auto left = std::numeric_limits<std::uint64_t>::max();
  const unsigned wakers = std::min(round.threads, 1 + round.random.below(2U));
  std::array<std::atomic<std::uint64_t>, 2> turns{0, wakers == 2 ? 0 : left};
  std::atomic<std::uint64_t> runs{0};
  on_threads(wakers, round.random, [&](unsigned index, Random& own) {
    Waker waker(timers, own);
    round.repeat(500, [&] {
      if (index == 0 && options.workers > 1 && own.one_in(8)) {
        wake_past_a_blocked_worker(timers, waker);
      } else {
        waker.wake_once();
      }
      const std::uint64_t turn = ++turns[index];
      await("a lone timer runs unaided", [&] { return turns[1 - index] >= turn; });
    });
    turns[index] = left;
    runs += waker.runs();
  });
  return 2 * runs;
}

}  // namespace stress
