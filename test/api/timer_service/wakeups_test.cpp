#include <cstdint>

#include "support/captures.hpp"
#include "support/proc.hpp"
#include "support/service.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

TEST(Wakeups, NoneWhenIdleWithNoTimer) {
  TimerService timers({.workers = 2, .name = "idle"});
  EXPECT_TRUE(falls_silent(timers, "idle"));
  EXPECT_EQ(timers.stats().wakeups, 0U);
}

TEST(Wakeups, NoneWhenIdleWithTimersAnHourAway) {
  TimerService timers({.workers = 2, .name = "idle"});
  timers.post(nothing);
  timers.run_after(1h, forbidden);
  timers.run_at(WallClock::now() + 1h, forbidden);
  timers.run_at(BootClock::now() + 1h, forbidden);
  eventually([&] { return timers.size() == 3; });
  EXPECT_TRUE(falls_silent(timers, "idle"));
}

TEST(Wakeups, OneIsCountedWhenAnAddEndsASleep) {
  TimerService timers({.workers = 0, .name = "counted"});
  eventually([] { return !threads_named("counted").empty(); });
  ASSERT_TRUE(falls_silent(timers, "counted"));
  timers.post(nothing);
  timers.stop(Stop::run_due);
  EXPECT_GE(timers.stats().wakeups, 1U);
}

TEST(Wakeups, NoneIsLostToAnAddJustAsTheLastTimerRuns) {
  constexpr int rounds = repeats(5000);
  for (const unsigned workers : {0U, 2U}) {
    Count runs = 0;
    TimerService timers({.workers = workers});
    for (int round = 1; round <= rounds; ++round) {
      timers.run_after(round % 7 * 3us, [&] { ++runs; });
      eventually([&] { return runs == round; });
    }
    timers.stop();
    EXPECT_EQ(timers.stats().finished, std::uint64_t{rounds});
  }
}

TEST(Wakeups, NoneIsLostToAMoveJustAsTheTimerIsFiled) {
  constexpr int rounds = repeats(3000);
  Count runs = 0;
  TimerService timers;
  for (int round = 1; round <= rounds; ++round) {
    const TimerId id = timers.run_after(1h, [&] { ++runs; });
    spin_until(Clock::now() + round % 50 * 500ns);
    ASSERT_TRUE(timers.reset(id, 1us));
    eventually([&] { return runs == round; });
  }
}

}  // namespace
}  // namespace belfry::test
