#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class Coarse : public OnEachDriver {
 protected:
  /// A callback that must not run, nor be said to be due, before `earliest`.
  auto not_before(TimePoint earliest) {
    return [this, earliest](Tick& tick) {
      EXPECT_GE(tick.deadline(), earliest);
      EXPECT_GE(timers().now(), tick.deadline());
      ++runs;
    };
  }

  /// The deadline by `remaining`, or a little later.
  TimePoint deadline_of(TimerId id) {
    const Duration remaining = timers().remaining(id).value();
    return timers().now() + remaining;
  }

  Schedule coarse(Duration delay) { return timers().after(delay).coarse(2ms); }
};
BELFRY_ON_EACH_DRIVER(Coarse);

TEST_P(Coarse, TheResolutionMustBeAboveZero) {
  for (const Seconds bad : {Seconds(0s), Seconds(-1ns), nan}) {
    EXPECT_TRUE(refuses("resolution", [&] { timers().after(1s).coarse(bad).run(forbidden); }));
  }
  EXPECT_EQ(timers().size(), 0U);
}

TEST_P(Coarse, IsNeverEarlyInAStreamOfAdds) {
  constexpr int count = 300;
  for (int i = 0; i < count; ++i) {
    const Duration delay = i % 5 * 1ms;
    coarse(delay).run(not_before(timers().now() + delay));
    if (i % 10 == 0) driver->be_slow(300us);
  }
  await_runs(count);
}

TEST_P(Coarse, IsNeverEarlyWhenTheTimerThreadStalls) {
  coarse(0s).via(Executor::direct()).run([&] {
    driver->be_slow(10ms);
    gate.pass();
  });
  run_into_gate();
  const TimePoint before = timers().now();
  const TimerId id = coarse(5ms).run(not_before(before + 5ms));
  EXPECT_GE(deadline_of(id), before + 5ms);
  open_gate();
  await_runs(1);
}

TEST_P(Coarse, RunsUnaidedAfterASilenceWithOnlyAFarTimerAhead) {
  timers().after(2h).coarse(1h).run(forbidden);
  for (int round = 1; round <= 3; ++round) {
    driver->run_for(20ms);
    coarse(1ms).run(not_before(timers().now() + 1ms));
    await_runs(round);
  }
}

TEST_P(Coarse, RemainingIsNeverLessThanTheExactOne) {
  for (int i = 0; i < 20; ++i) {
    const TimePoint before = timers().now();
    const TimerId id = coarse(1h).run(forbidden);
    EXPECT_GE(deadline_of(id), before + 1h);
    driver->run_for(i % 4 * 1ms);
    EXPECT_GE(deadline_of(id), before + 1h);
    EXPECT_LT(deadline_of(id), before + 61min);
  }
}

TEST_P(Coarse, CanBeCancelledOrMovedStraightAfterTheAdd) {
  const TimePoint before = timers().now();
  EXPECT_EQ(timers().cancel(coarse(1h).run(forbidden)), CancelResult::cancelled);
  EXPECT_TRUE(timers().reset(coarse(1h).run(not_before(before + 3ms)), 3ms));
  EXPECT_TRUE(timers().reset(coarse(1h).run(not_before(before + 4ms)), before + 4ms));
  EXPECT_TRUE(timers().set_interval(coarse(1h).run(not_before(before + 5ms)), 5ms));
  EXPECT_TRUE(timers().set_interval(coarse(1h).run(not_before(before + 6ms)), 6ms, From::start));
  await_runs(4);

  const TimerId refreshed = coarse(1h).run(forbidden);
  driver->be_slow(1ms);
  const TimePoint later = timers().now();
  EXPECT_TRUE(timers().refresh(refreshed));
  driver->run_for(5ms);
  EXPECT_GE(deadline_of(refreshed), later + 1h);
}

TEST_P(Coarse, ATimerCountsFromEachArm) {
  TimePoint earliest;
  Timer timer = coarse(2ms).make_timer([&](Tick& tick) { not_before(earliest)(tick); });
  for (int round = 1; round <= 5; ++round) {
    timer.arm(1h);
    EXPECT_EQ(timer.disarm(), CancelResult::cancelled);
    timer.arm(1h);
    driver->be_slow(round * 1ms);
    earliest = timers().now() + 2ms;
    timer.arm();
    await_runs(round);
  }
}

TEST_P(Coarse, APeriodGoesOnFromTheFirstDeadline) {
  std::vector<TimePoint> deadlines;
  const TimePoint before = timers().now();
  timers().every(1ms, Repeat::catch_up).coarse(2ms).at_most(3).run([&](Tick& tick) {
    deadlines.push_back(tick.deadline());
  });
  driver->run_all();
  const TimePoint first = deadlines.at(0);
  EXPECT_GE(first, before + 1ms);
  EXPECT_EQ(deadlines, (std::vector{first, first + 1ms, first + 2ms}));
}

TEST_P(Coarse, ATimePointIsNotHeldBackByTheResolution) {
  const TimePoint when = timers().now() + 20ms;
  timers().at(when).coarse(1h).run([&](Tick& tick) { EXPECT_GE(tick.deadline(), when); });
  timers().at(timers().now<WallClock>() + 1ms).coarse(1h).run(counted());
  driver->run_all();
  EXPECT_EQ(runs, 1);
}

TEST_P(Coarse, EachDelayCountsFromWithinTheResolutionAndAMillisecondOfItsCall) {
  for (const Duration resolution : {Duration(50us), Duration(300us), Duration(1h)}) {
    const Schedule schedule = timers().after(1h).coarse(resolution);
    Timer timer = schedule.make_timer(forbidden);
    const auto expect_in_bounds = [&](const auto& call) {
      const TimePoint before = timers().now();
      const TimerId id = call();
      const Duration remaining = timers().remaining(id).value();
      EXPECT_GE(timers().now() + remaining, before + 1h);
      EXPECT_LE(remaining, 1h + std::min<Duration>(resolution, 1ms));
    };
    for (int i = 0; i < 200; ++i) {
      expect_in_bounds([&] { return schedule.run(forbidden); });
      expect_in_bounds([&] { return timer.arm() ? timer.id() : TimerId{}; });
      expect_in_bounds([&] { return timers().refresh(timer.id()) ? timer.id() : TimerId{}; });
      expect_in_bounds([&] { return timers().reset(timer.id(), 1h) ? timer.id() : TimerId{}; });
      timer.disarm();
      expect_in_bounds([&] { return timer.arm_within(1h) ? timer.id() : TimerId{}; });
    }
  }
}

TEST(CoarseOnAService, CausesNoWakeUp) {
  TimerService timers({.workers = 1, .name = "coarse"});
  timers.run_after(30min, forbidden);
  ASSERT_TRUE(falls_silent(timers, "coarse"));
  const std::uint64_t before = timers.stats().wakeups;
  const Schedule timeout = timers.after(1h).coarse(1ms);
  for (int i = 0; i < 20; ++i) {
    timeout.run(forbidden);
    let_time_pass(1ms);
  }
  EXPECT_EQ(timers.stats().wakeups, before);
}

TEST(CoarseOnAService, WakesAboutOnceEachResolutionAndFallsSilentAfterTheAdds) {
  constexpr Duration resolution = 20ms;
  TimerService timers({.workers = 1, .name = "coarse"});
  const Schedule timeout = timers.after(1h).coarse(resolution);
  const TimePoint start = Clock::now();
  for (int i = 0; i < 100; ++i) {
    const TimerId id = timeout.run(forbidden);
    if (i % 2 == 0) timers.cancel(id);
    let_time_pass(1ms);
  }
  const std::uint64_t wakeups = timers.stats().wakeups;
  EXPECT_LE(wakeups, static_cast<std::uint64_t>((Clock::now() - start) / resolution) + 5);
  EXPECT_TRUE(falls_silent(timers, "coarse"));
}

using CoarseOnVirtualTime = OnVirtualTime;

TEST_F(CoarseOnVirtualTime, IsIgnored) {
  const Schedule schedule = timers.after(1s).coarse(1min);
  const TimerId id = schedule.run(record());
  Timer timer = schedule.make_timer(record());
  timers.stall(300ms);
  EXPECT_EQ(timers.remaining(id), 700ms);
  timer.arm();
  timers.stall(300ms);
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{1s, 1300ms}));
}

}  // namespace
}  // namespace belfry::test
