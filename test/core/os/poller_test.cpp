// The kernel moves an absolute timerfd with its clock. So these show, without setting the clock or
// suspending, that real timers follow both.

#include <ctime>
#include <optional>

#include "core/calls.hpp"
#include "support/drivers.hpp"

namespace belfry::test {
namespace {

template <class RealDriver, class C>
void expect_a_timerfd_of(clockid_t clock) {
  RealDriver driver({.wake_early = false});
  const auto deadline = C::now() + 1h;
  driver.timers().run_at(deadline, forbidden);
  driver.run_until([&] { return wakeup_time_of(clock) == deadline.time_since_epoch(); });
  for (const clockid_t other : {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME}) {
    EXPECT_EQ(wakeup_time_of(other) != 0s, other == clock) << other;
  }
}

TEST(WakeupTimes, AServiceArmsAnAbsoluteTimerfdOfTheTimersOwnClock) {
  expect_a_timerfd_of<ServiceDriver, Clock>(CLOCK_MONOTONIC);
  expect_a_timerfd_of<ServiceDriver, WallClock>(CLOCK_REALTIME);
  expect_a_timerfd_of<ServiceDriver, BootClock>(CLOCK_BOOTTIME);
}

TEST(WakeupTimes, ALoopArmsAnAbsoluteTimerfdOfTheTimersOwnClock) {
  expect_a_timerfd_of<LoopDriver, Clock>(CLOCK_MONOTONIC);
  expect_a_timerfd_of<LoopDriver, WallClock>(CLOCK_REALTIME);
  expect_a_timerfd_of<LoopDriver, BootClock>(CLOCK_BOOTTIME);
}

// A wall timerfd that has expired goes on reporting each setting of the time until it is disarmed.
// A loop with no wall timer does not look for that report, so its descriptor would stay readable.
TEST(WakeupTimes, ALoopStopsWatchingTheWallClockOnceItsLastWallTimerHasRun) {
  LoopDriver driver;
  std::optional<WallClock::time_point> armed_for;
  while (!armed_for) {  // until the deadline has not passed before the timerfd was set
    const auto deadline = WallClock::now() + 5ms;
    driver.timers().run_at(deadline, nothing);
    driver.run_until([&] {
      if (wakeup_time_of(CLOCK_REALTIME) == deadline.time_since_epoch()) armed_for = deadline;
      return driver.timers().size() == 0;
    });
  }
  EXPECT_EQ(wakeup_time_of(CLOCK_REALTIME), 0s);
}

}  // namespace
}  // namespace belfry::test
