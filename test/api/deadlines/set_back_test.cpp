// Timers with a period, when the system time is set back. Calendars have their own file.

#include <functional>

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class SetBack : public OnVirtualTime {
 protected:
  Schedule from_midnight(Duration period, Repeat repeat = Repeat::skip_missed) {
    return timers.at(midnight + period).every(period, repeat);
  }

  std::function<void()> record_wall() {
    return [this] { runs.push_back(timers.now<WallClock>() - midnight); };
  }

  void set_back(Duration step) {
    timers.step_wall_clock(-step);
    timers.advance(0s);
  }

  const WallClock::time_point midnight = timers.now<WallClock>();
};

TEST_F(SetBack, AMidnightJobGoesOnAfterTheDateWasAYearAheadForASecond) {
  constexpr Duration year = 24h * 365;
  from_midnight(24h).run(record_wall());
  timers.advance(36h);
  timers.step_wall_clock(year);
  timers.advance(1s);
  timers.step_wall_clock(-year);
  timers.advance(48h);
  EXPECT_EQ(runs, (Times{24h, year + 36h, 72h}));  // the second run was the one for 48 hours
}

TEST_F(SetBack, ByMoreThanThreeHoursGivesTheFirstGridPointAfterTheNewPresent) {
  const TimerId id = from_midnight(1h).run(record_wall());
  timers.advance(90min);
  set_back(3h + 1min);
  EXPECT_EQ(timers.remaining(id), 31min);
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{1h, -1h, 0h}));
}

TEST_F(SetBack, OntoAGridPointGivesTheOneAfterIt) {
  const TimerId id = from_midnight(1h).run(nothing);
  timers.advance(1h);
  set_back(5h);
  EXPECT_EQ(timers.remaining(id), 1h);
  EXPECT_EQ(timers.stats().runs, 1U);
}

TEST_F(SetBack, DoesNotRepeatTheDeadlineThatItLastRanFor) {
  from_midnight(24h).run(record_wall());
  timers.advance(25h);
  set_back(4h);
  timers.advance(30h);
  EXPECT_EQ(runs, (Times{24h, 48h}));
}

TEST_F(SetBack, DuringARunCorrectsTheNext) {
  from_midnight(1h).run([&] {
    record_wall()();
    if (runs.size() == 1) timers.step_wall_clock(-10h - 30min);
  });
  timers.advance(2h);
  timers.advance(10min);
  EXPECT_EQ(runs, (Times{1h, -9h}));
}

TEST_F(SetBack, CorrectsEveryOneOfManyTimers) {
  for (int i = 0; i < 3000; ++i) from_midnight(1h).priority(Priority{i % 4}).run(nothing);
  timers.advance(90min);
  set_back(5h);
  EXPECT_EQ(timers.advance(30min), 3000U);
}

TEST_F(SetBack, ByThreeHoursOrLessChangesNoDeadline) {
  const TimerId id = from_midnight(1h).run(nothing);
  timers.advance(90min);
  set_back(3h);
  EXPECT_EQ(timers.remaining(id), 3h + 30min);
  set_back(1h);
  EXPECT_EQ(timers.remaining(id), 4h + 30min);
}

TEST_F(SetBack, LeavesATimerThatHasNotRunOrWasMovedSince) {
  const TimerId fresh = timers.at(midnight + 2h).every(1h).run(forbidden);
  const TimerId moved = from_midnight(1h).run(nothing);
  const TimerId moved_onto_its_grid = from_midnight(1h).run(nothing);
  const TimerId moved_itself = from_midnight(1h).run([](Tick& tick) { tick.again(1h); });
  timers.advance(90min);
  timers.reset(moved, 40min);
  timers.reset(moved_onto_its_grid, midnight + 2h);
  set_back(10h);
  EXPECT_EQ(timers.remaining(moved), 10h + 40min);
  for (const TimerId id : {fresh, moved_onto_its_grid, moved_itself}) {
    EXPECT_EQ(timers.remaining(id), 10h + 30min);
  }
}

TEST_F(SetBack, CorrectsAMovedTimerOnceItHasRunAgain) {
  const TimerId id = from_midnight(1h).run(nothing);
  timers.reset(id, 10min);
  timers.advance(30min);
  set_back(10h);
  EXPECT_EQ(timers.remaining(id), 40min);
}

TEST_F(SetBack, LeavesOneShotsOtherRepeatsAndOtherClocks) {
  const TimerId once = timers.run_at(midnight + 2h, forbidden);
  const TimerId catching_up = from_midnight(1h, Repeat::catch_up).run(nothing);
  const TimerId delayed = from_midnight(1h, Repeat::fixed_delay).run(nothing);
  const TimerId steady = timers.run_every(1h, nothing);
  const TimerId boot = timers.at(timers.now<BootClock>() + 1h).every(1h).run(nothing);
  timers.advance(90min);
  set_back(10h + 10min);
  for (const TimerId id : {once, catching_up, delayed}) {
    EXPECT_EQ(timers.remaining(id), 10h + 40min);
  }
  for (const TimerId id : {steady, boot}) EXPECT_EQ(timers.remaining(id), 30min);
}

}  // namespace
}  // namespace belfry::test
