// A correction of the clock leaves a calendar timer where it was moved to.

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class AMovedCalendar : public OnVirtualTime {
 protected:
  void set_back(Duration step) {
    timers.step_wall_clock(-step);
    timers.advance(0s);
  }

  const Schedule hourly = timers.calendar(on_the_hour);
};

TEST_F(AMovedCalendar, ThatIsPausedStaysPausedWhenTheClockIsCorrected) {
  const TimerId id = hourly.run(record());
  timers.advance(90min);
  ASSERT_TRUE(timers.reset(id, Duration::max()));
  set_back(4h);
  timers.advance(24h);
  EXPECT_EQ(runs, Times{1h});
}

TEST_F(AMovedCalendar, KeepsItsDeadlineWhenTheClockIsCorrected) {
  const TimerId before_any_run = hourly.run(nothing);
  const TimerId onto_its_own_time = hourly.run(nothing);
  const TimerId by_set_interval = hourly.run(nothing);
  timers.reset(before_any_run, 2h);
  timers.advance(90min);
  timers.reset(onto_its_own_time, 30min);
  timers.set_interval(by_set_interval, 30min);
  set_back(10h);
  for (const TimerId id : {before_any_run, onto_its_own_time, by_set_interval}) {
    EXPECT_EQ(timers.remaining(id), 10h + 30min);
  }
}

TEST_F(AMovedCalendar, KeepsTheDeadlineThatItsOwnRunSet) {
  const TimerId id = hourly.run([](Tick& tick) { tick.again(45min); });
  timers.advance(90min);
  set_back(10h);
  EXPECT_EQ(timers.remaining(id), 10h + 15min);
}

TEST_F(AMovedCalendar, IsCorrectedOnceItHasRunAgain) {
  const TimerId id = hourly.run(nothing);
  timers.reset(id, 10min);
  timers.advance(20min);
  set_back(10h);
  EXPECT_EQ(timers.remaining(id), 40min);
}

}  // namespace
}  // namespace belfry::test
