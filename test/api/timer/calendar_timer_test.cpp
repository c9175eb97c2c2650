// A Timer that a calendar made.

#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class ACalendarTimer : public testing::Test {
 protected:
  using Answer = std::optional<WallTime>;

  [[nodiscard]] Duration wall() const { return timers.now<WallClock>() - midnight; }

  Timer make(std::function<void(Tick&)> job = [](Tick& /*tick*/) {}) {
    return calendar.make_timer([this, job = std::move(job)](Tick& tick) {
      runs.push_back(wall());
      job(tick);
    });
  }

  /// After the run at one o'clock the calendar answers by `ending`, and later by the hour again.
  void expect_to_go_idle_after_one_run(const std::function<Answer(WallTime)>& ending) {
    Timer timer = make();
    timer.arm();
    rule = ending;
    timers.advance(150min);
    EXPECT_FALSE(timer.remaining());
    EXPECT_EQ(timers.size(), 1U);
    rule = on_the_hour;
    EXPECT_TRUE(timer.arm());
    timers.advance(1h);
    EXPECT_EQ(runs, (Times{1h, 3h}));
  }

  static Answer no_time(WallTime /*after*/) { return {}; }
  static Answer no_later_time(WallTime after) { return after; }
  static Answer failure(WallTime /*after*/) { throw std::runtime_error("no zone"); }

  Times runs;
  Times asked;
  Strings errors;
  std::function<Answer(WallTime)> rule = on_the_hour;
  VirtualTimers timers{{.on_error = [this](TimerId /*id*/, std::exception_ptr error) {
    errors.push_back(message_of(error));
  }}};
  const WallTime midnight = timers.now<WallClock>();
  const Schedule calendar = timers.calendar([this](WallTime after) {
    asked.push_back(after - midnight);
    return rule(after);
  });
};

TEST_F(ACalendarTimer, StartsIdleAndArmAsksNextFromThePresent) {
  Timer timer = make();
  EXPECT_FALSE(timer.remaining());
  timers.advance(130min);
  EXPECT_TRUE(timer.arm());
  EXPECT_EQ(timer.remaining(), 50min);
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{3h, 4h}));
  EXPECT_EQ(asked, (Times{130min, 3h, 4h}));
}

TEST_F(ACalendarTimer, StaysIdleIfNextGivesNothingAtTheArm) {
  rule = no_time;
  Timer timer = make();
  EXPECT_TRUE(timer.arm());  // it has not ended
  EXPECT_FALSE(timer.remaining());
  rule = on_the_hour;
  EXPECT_EQ(timers.advance(2h), 0U);
  timer.arm();
  EXPECT_EQ(timer.remaining(), 1h);
}

TEST_F(ACalendarTimer, IsPausedByDisarmAndMakesUpNothing) {
  Timer timer = make();
  timer.arm();
  timers.advance(90min);
  EXPECT_EQ(timer.disarm(), CancelResult::cancelled);
  timers.advance(5h);
  timer.arm();
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{1h, 7h}));
}

TEST_F(ACalendarTimer, IsPausedByTickStop) {
  Timer timer = make([](Tick& tick) { tick.stop(); });
  timer.arm();
  timers.advance(5h);
  timer.arm();
  timers.advance(5h);
  EXPECT_EQ(runs, (Times{1h, 6h}));
}

TEST_F(ACalendarTimer, GoesOnByTheCalendarAfterTheRunThatADelaySets) {
  Timer timer = make();
  timer.arm(10min);
  timers.advance(70min);
  timer.arm(2h);
  timers.advance(3h);
  EXPECT_EQ(runs, (Times{10min, 1h, 190min, 4h}));
}

TEST_F(ACalendarTimer, RunsOnceForEachTimeIfItsOwnRunArmsIt) {
  Timer timer;
  timer = make([&](Tick& /*tick*/) { timer.arm(); });
  timer.arm();
  timers.advance(3h);
  EXPECT_EQ(runs, (Times{1h, 2h, 3h}));
}

TEST_F(ACalendarTimer, GoesIdleWhenNextGivesNothing) {
  expect_to_go_idle_after_one_run(no_time);
  EXPECT_EQ(errors, Strings{});
}

TEST_F(ACalendarTimer, GoesIdleWhenNextThrows) {
  expect_to_go_idle_after_one_run(failure);
  EXPECT_EQ(errors, Strings{"no zone"});
}

TEST_F(ACalendarTimer, GoesIdleWhenNextGivesNoLaterTime) {
  expect_to_go_idle_after_one_run(no_later_time);
  EXPECT_EQ(errors.size(), 1U);
}

TEST_F(ACalendarTimer, GoesIdleWhenNextGivesNothingOrThrowsAfterACorrection) {
  for (const auto ending : {no_time, failure}) {
    rule = on_the_hour;
    Timer timer = make();
    timer.arm();
    rule = ending;
    timers.step_wall_clock(-4h);
    EXPECT_EQ(timers.advance(24h), 0U);
    EXPECT_FALSE(timer.remaining());
    EXPECT_TRUE(timer.arm(0s));
  }
  EXPECT_EQ(errors, Strings{"no zone"});
}

TEST_F(ACalendarTimer, DoesNotRunAgainForItsLastTimeIfItIsArmedAfterTheClockWasSetBack) {
  Timer timer = make();
  timer.arm();
  timers.advance(61min);
  timers.step_wall_clock(-2min);
  timer.arm();
  timers.advance(61min);
  EXPECT_EQ(runs, (Times{1h, 2h}));
}

TEST_F(ACalendarTimer, FollowsACorrectedClockUnlessItIsPausedOrWasArmedWithADelay) {
  Timer resumed = make();
  Timer paused = make();
  Timer delayed = make();
  for (Timer* timer : {&resumed, &paused, &delayed}) timer->arm();
  timers.advance(90min);
  resumed.disarm();
  resumed.arm();
  paused.disarm();
  delayed.arm(10min);
  timers.step_wall_clock(-10h);
  timers.advance(0s);
  EXPECT_EQ(resumed.remaining(), 30min);
  EXPECT_FALSE(paused.remaining());
  EXPECT_EQ(delayed.remaining(), 10h + 10min);
}

TEST_F(ACalendarTimer, ArmThrowsWhatAnAddWouldAndMovesNothing) {
  Timer timer = make();
  timer.arm(10min);
  rule = failure;
  EXPECT_TRUE(throws<std::runtime_error>("no zone", [&] { timer.arm(); }));
  rule = no_later_time;
  EXPECT_TRUE(refuses("calendar", [&] { timer.arm(); }));
  EXPECT_EQ(timer.remaining(), 10min);
  EXPECT_EQ(errors, Strings{});
}

TEST_F(ACalendarTimer, CannotBeArmedOnceItHasEnded) {
  Timer timer = make();
  EXPECT_EQ(timers.cancel(timer.id()), CancelResult::cancelled);
  EXPECT_FALSE(timer.arm());
  EXPECT_EQ(asked, Times{});
}

TEST_F(ACalendarTimer, RefusesWhatACalendarOrATimerRefuses) {
  EXPECT_TRUE(refuses("calendar", [&] { return calendar.after(1s).make_timer(forbidden); }));
  EXPECT_TRUE(refuses("calendar", [&] { return calendar.at(midnight).make_timer(forbidden); }));
  EXPECT_TRUE(refuses("calendar", [&] { return calendar.every(1s).make_timer(forbidden); }));
  EXPECT_TRUE(refuses("calendar", [&] { return timers.calendar(nullptr).make_timer(forbidden); }));
  EXPECT_TRUE(refuses("at_most", [&] { return calendar.at_most(2).make_timer(forbidden); }));
  EXPECT_EQ(timers.stats().added, 0U);
}

using CalendarTimers = OnEachDriver;
BELFRY_ON_EACH_DRIVER(CalendarTimers);

TEST_P(CalendarTimers, RunUntilDisarmedAndAgainOnceArmed) {
  const Schedule often = timers().calendar([](WallTime after) { return after + 1ms; });
  Timer timer = often.make_timer(counted());
  for (int round = 0; round < 2; ++round) {
    timer.arm();
    await_runs(runs + 2);
    timer.disarm_and_wait();
    const int before = runs;
    driver->run_for(3ms);
    EXPECT_EQ(runs, before);
  }
  EXPECT_EQ(deaths, 0);
}

TEST(CalendarTimerThreads, NeverAskNextTwiceAtOnceAndLeaveItRunning) {
  Count asking = 0;
  Count runs = 0;
  TimerService timers({.workers = 2});
  const Schedule often = timers.calendar([&](WallTime after) {
    EXPECT_EQ(++asking, 1);
    std::this_thread::yield();
    --asking;
    return after + 10us;
  });
  Timer timer = often.make_timer([&] { ++runs; });
  on_threads(3, [&](int /*thread*/) {
    for (int i = 0; i < repeats(500); ++i) EXPECT_TRUE(timer.arm());
  });
  const int before = runs;
  eventually([&] { return runs > before + 1 || !timer.remaining(); });
  EXPECT_TRUE(timer.remaining());
}

TEST_F(ACalendarTimer, DoesNotRepeatItsLastTimeAfterARunByHandOnAClockThatWasSetBack) {
  Timer timer = make();
  timer.arm();
  timers.advance(70min);
  timers.step_wall_clock(-30min);
  timer.arm(0s);
  timers.advance(90min);
  EXPECT_EQ(runs, (Times{1h, 40min, 2h}));
}

TEST_F(ACalendarTimer, DoesNotRepeatItsLastTimeWhenResumedAfterARunByHand) {
  Timer timer = make();
  timer.arm();
  timers.advance(70min);
  timer.arm(0s);
  timers.advance(0s);
  timers.step_wall_clock(-30min);
  timer.disarm();
  timer.arm();
  timers.advance(90min);
  EXPECT_EQ(runs, (Times{1h, 70min, 2h}));
}

TEST_F(ACalendarTimer, FollowsACorrectionThatComesDuringTheRunThatArmedIt) {
  Timer timer;
  timer = make([&](Tick& tick) {
    if (tick.count() != 1) return;
    timers.step_wall_clock(8760h);
    timer.arm();
    timers.step_wall_clock(-8760h);
  });
  timer.arm();
  timers.advance(3h);
  EXPECT_EQ(runs, (Times{1h, 2h, 3h}));
}

}  // namespace
}  // namespace belfry::test
