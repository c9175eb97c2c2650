#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

static_assert(std::is_same_v<WallTime, WallClock::time_point>);

using NextTime = std::optional<WallTime>;
using Rule = std::function<NextTime(WallTime)>;

NextTime in_a_millisecond(WallTime after) { return after + 1ms; }

using Calendars = OnEachDriver;
BELFRY_ON_EACH_DRIVER(Calendars);

TEST_P(Calendars, RunAtEachTimeThatNextGivesAndEndWhenItGivesNone) {
  std::vector<WallTime> given;
  const auto thrice = [&](WallTime after) -> NextTime {
    EXPECT_TRUE(given.empty() || after >= given.back());
    if (given.size() == 3) return {};
    return given.emplace_back(after + 2ms);
  };
  timers().calendar(thrice).run([&, mortal = Mortal(deaths)](Tick& tick) {
    EXPECT_EQ(tick.count(), given.size());
    EXPECT_GE(timers().now<WallClock>(), given.back());
    ++runs;
  });
  driver->run_all();
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(deaths, 1);
  EXPECT_TRUE(counts_add_up(timers()));
}

TEST_P(Calendars, GoOnAfterARunThatThrowsUpToAtMost) {
  timers().calendar(in_a_millisecond).at_most(3).run([] { throw std::runtime_error("job"); });
  driver->run_all();
  EXPECT_EQ(take_errors(), Strings(3, "job"));
  EXPECT_EQ(timers().stats().cancelled, 0U);
}

TEST_P(Calendars, GoOnAfterADroppedTask) {
  const ScopedTimer job =
      timers().calendar(in_a_millisecond).via(strand.submit()).run_scoped(counted());
  next_task();
  next_task()();
  EXPECT_EQ(runs, 1);
}

TEST_P(Calendars, WithNoFirstTimeGiveAnEmptyId) {
  const Schedule never = timers().calendar([](WallTime /*after*/) { return NextTime(); });
  EXPECT_FALSE(never.run(counted()));
  EXPECT_FALSE(never.run_scoped(counted()).id());
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(timers().size(), 0U);
}

TEST_P(Calendars, TheAddThrowsWhatNextThrowsAndRefusesATimeThatIsNotLater) {
  const auto add = [&](const Rule& next) { timers().calendar(next).try_run(counted()); };
  EXPECT_TRUE(throws<std::range_error>("no zone", [&] {
    add([](WallTime /*after*/) -> NextTime { throw std::range_error("no zone"); });
  }));
  EXPECT_TRUE(refuses("calendar", [&] { add([](WallTime after) { return after; }); }));
  EXPECT_TRUE(refuses("calendar", [&] { add([](WallTime after) { return after - 1h; }); }));
  EXPECT_EQ(deaths, 3);
  EXPECT_EQ(timers().stats().added, 0U);
}

TEST_P(Calendars, LaterOnOnErrorHearsWhatNextThrowsAndTheTimerEnds) {
  const auto fails_after_a_run = [&](WallTime after) {
    return runs == 0 ? after + 1ms : throw std::range_error("no zone");
  };
  timers().calendar(fails_after_a_run).run(counted());
  driver->run_all();
  EXPECT_EQ(take_errors(), Strings{"no zone"});
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(deaths, 1);
}

TEST_P(Calendars, LaterOnOnErrorHearsOfATimeThatIsNotLaterAndTheTimerEnds) {
  timers().calendar([&](WallTime after) { return runs == 0 ? after + 1ms : after; }).run(counted());
  driver->run_all();
  const Strings errors = take_errors();
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_NE(errors[0].find("calendar"), std::string::npos) << errors[0];
  EXPECT_EQ(runs, 1);
}

TEST_P(Calendars, RefuseAnotherDeadlineAPeriodAndAnEmptyRule) {
  const Schedule job = timers().calendar(in_a_millisecond);
  EXPECT_TRUE(refuses("calendar", [&] { job.after(1s).run(forbidden); }));
  EXPECT_TRUE(refuses("calendar", [&] { job.at(WallClock::now()).run(forbidden); }));
  EXPECT_TRUE(refuses("calendar", [&] { job.every(1s).run(forbidden); }));
  EXPECT_TRUE(refuses("calendar", [&] { timers().calendar(nullptr).run(forbidden); }));
  EXPECT_EQ(timers().stats().added, 0U);
}

TEST_P(Calendars, NextMayCallTheSchedulerAndGoesWithTheTimer) {
  TimerId id;
  driver->as_callback([&] {
    const auto cancels = [&, capture = on_destruction([&] { ++deaths; })](WallTime after) {
      timers().cancel(timers().run_after(1h, forbidden));
      timers().cancel_and_wait(id);
      return after + 1ms;
    };
    id = timers().calendar(cancels).run([&] { ++runs; });
  });
  driver->run_all();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(deaths, 1);
}

class CalendarTimes : public OnVirtualTime {
 protected:
  [[nodiscard]] Duration wall() const { return timers.now<WallClock>() - midnight; }

  /// Each multiple of `unit`. What it is asked goes to `asked`.
  Schedule each(Duration unit) {
    return timers.calendar([this, unit](WallTime after) {
      asked.push_back(after - midnight);
      return after - after.time_since_epoch() % unit + unit;
    });
  }

  std::function<void()> record_wall() {
    return [this] { runs.push_back(wall()); };
  }

  Times asked;
  const WallTime midnight = timers.now<WallClock>();
};

TEST_F(CalendarTimes, NextIsAskedAtTheAddAndAfterEachRun) {
  const Schedule hourly = each(1h);
  timers.advance(10min);
  const TimerId id = hourly.run([&] {
    EXPECT_EQ(asked.size(), runs.size() + 1);
    runs.push_back(wall());
  });
  EXPECT_EQ(timers.remaining(id), 50min);
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{1h, 2h}));
  EXPECT_EQ(asked, (Times{10min, 1h, 2h}));
}

TEST_F(CalendarTimes, AfterALateOrSlowRunNextIsAskedWithThePresent) {
  each(1h).run([&] {
    runs.push_back(wall());
    timers.stall(70min);
  });
  timers.stall(150min);
  timers.advance(0s);
  timers.advance(20min);
  EXPECT_EQ(runs, (Times{150min, 4h}));
  EXPECT_EQ(asked, (Times{0s, 220min, 310min}));
}

TEST_F(CalendarTimes, AfterARunThatEndsBeforeItsDeadlineNextIsAskedWithThatDeadline) {
  each(1h).at_most(2).run([&] {
    runs.push_back(wall());
    timers.step_wall_clock(-10min);
  });
  timers.advance(3h);
  EXPECT_EQ(runs, (Times{1h, 2h}));
  EXPECT_EQ(asked.at(1), 1h);
}

TEST_F(CalendarTimes, FollowTheWallClock) {
  each(24h).run(record_wall());
  timers.step_wall_clock(25h);
  timers.advance(0s);
  timers.suspend(22h);
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{25h, 48h}));
}

TEST_F(CalendarTimes, JitterDelaysARunAndSkipsNone) {
  each(1h).jitter(10min).run(record_wall());
  timers.advance(24h + 30min);
  ASSERT_EQ(runs.size(), 24U);
  for (const Duration run : runs) EXPECT_LE(run % 1h, 10min);
  EXPECT_NE(runs[0] % 1h, runs[1] % 1h);
}

TEST_F(CalendarTimes, AMoveShiftsOneRunAndStopEndsTheTimer) {
  const TimerId id = each(1h).run([&](Tick& tick) {
    runs.push_back(wall());
    if (tick.count() == 2) tick.stop();
  });
  EXPECT_TRUE(timers.reset(id, 90min));
  timers.advance(24h);
  EXPECT_EQ(runs, (Times{90min, 2h}));
  EXPECT_EQ(timers.size(), 0U);
}

TEST_F(CalendarTimes, TheLastTimePointMeansNever) {
  const TimerId id = timers.calendar([](WallTime) { return WallTime::max(); }).run(forbidden);
  timers.advance(24h * 365);
  EXPECT_EQ(timers.cancel(id), CancelResult::cancelled);
}

using CalendarSetBack = CalendarTimes;

TEST_F(CalendarSetBack, AMidnightJobGoesOnAfterTheDateWasAYearAheadForASecond) {
  constexpr Duration year = 24h * 365;
  each(24h).run(record_wall());
  timers.advance(36h);
  timers.step_wall_clock(year);
  timers.advance(1s);
  timers.step_wall_clock(-year);
  timers.advance(48h);
  EXPECT_EQ(runs, (Times{24h, year + 36h, 72h}));  // the second run was the one for 48 hours
}

TEST_F(CalendarSetBack, ByMoreThanThreeHoursAsksNextFromTheNewPresent) {
  timers.advance(10h + 30min);
  const TimerId id = each(1h).run(record_wall());
  timers.advance(0s);
  timers.step_wall_clock(-3h - 1min);
  timers.advance(0s);
  EXPECT_EQ(asked.back(), 7h + 29min);
  EXPECT_EQ(timers.remaining(id), 31min);
  timers.advance(1h);
  EXPECT_EQ(runs, Times{8h});
}

TEST_F(CalendarSetBack, StraightAfterTheAddIsSeenToo) {
  each(1h).run(record_wall());
  timers.step_wall_clock(-10h);
  timers.advance(1h);
  EXPECT_EQ(runs, Times{-9h});
}

TEST_F(CalendarSetBack, ByThreeHoursOrLessChangesNoDeadlineHoweverOften) {
  each(1h).run(record_wall());
  timers.advance(90min);
  for (int step = 0; step < 3; ++step) {
    timers.step_wall_clock(-3h);
    timers.advance(1s);
  }
  timers.advance(9h + 30min);
  EXPECT_EQ(runs, (Times{1h, 2h}));
}

TEST_F(CalendarSetBack, DoesNotRepeatTheDeadlineThatItLastRanFor) {
  each(24h).run(record_wall());
  timers.advance(25h);
  timers.step_wall_clock(-4h);
  timers.advance(30h);
  EXPECT_EQ(runs, (Times{24h, 48h}));
}

TEST_F(CalendarSetBack, DuringARunCorrectsTheNext) {
  each(1h).run([&] {
    runs.push_back(wall());
    if (runs.size() == 1) timers.step_wall_clock(-10h - 30min);
  });
  timers.advance(2h);
  timers.advance(10min);
  EXPECT_EQ(runs, (Times{1h, -9h}));
}

TEST_F(CalendarSetBack, EndsATimerWhoseRuleThenGivesNothing) {
  const auto from_today = [&](WallTime after) {
    return after < midnight ? NextTime() : after + 1h;
  };
  timers.calendar(from_today).run(forbidden);
  timers.step_wall_clock(-4h);
  timers.advance(24h);
  EXPECT_EQ(timers.size(), 0U);
}

}  // namespace
}  // namespace belfry::test
