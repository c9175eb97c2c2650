// A busy scheduler lets timers share a wake-up. stress/step_counts/sharing.cpp checks the exact
// limits.

#include <cstdint>

#include "support/captures.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

TEST(SharedWakeups, HeartbeatsWakeAServiceAtMostTwiceAMillisecondAndNoneIsEarly) {
  constexpr int heartbeats = 4000;
  Count runs = 0;
  Gate last_run;
  TimePoint first_time;
  std::uint64_t first_wakeups = 0;
  TimerService timers({.workers = 0});
  const TimePoint start = timers.now();
  for (int i = 0; i < heartbeats; ++i) {
    const Duration delay = i * 50us;
    timers.after(delay).every(1s).at_most(2).run([&, delay](Tick& tick) {
      if (tick.count() == 1) return;  // the run that is a period away is the one that may wait
      EXPECT_GE(timers.now(), start + delay + 1s);
      if (++runs == 1) {
        first_time = timers.now();
        first_wakeups = timers.stats().wakeups;
      }
      if (runs == heartbeats) last_run.pass();
    });
  }
  last_run.await_arrival();
  const auto wakeups = static_cast<std::int64_t>(timers.stats().wakeups - first_wakeups);
  EXPECT_LE(wakeups, 2 * ((timers.now() - first_time) / 1ms) + 10);
  last_run.open();
}

TEST(SharedWakeups, VirtualTimeRunsEachTimerAtItsOwnDeadline) {
  VirtualTimers timers;
  for (int i = 0; i < 100; ++i) {
    const Duration delay = 1s + i * 50us;
    timers.run_after(delay, [&, due = timers.now() + delay] { EXPECT_EQ(timers.now(), due); });
  }
  EXPECT_EQ(timers.advance(1s), 1U);
  EXPECT_EQ(timers.next_due(), 50us);
  EXPECT_EQ(timers.advance(1s), 99U);
}

}  // namespace
}  // namespace belfry::test
