// arm() on a Timer with `at` and `every`, once it has run.

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class ArmingAgain : public OnVirtualTime {
 protected:
  Timer hourly(Repeat repeat = Repeat::skip_missed) {
    return timers.at(start + 1h).every(1h, repeat).make_timer(record());
  }

  void expect_no_replay(Timer timer) {
    timer.arm();
    ASSERT_EQ(timers.advance(100h + 20min), 100U);
    timer.disarm();
    EXPECT_TRUE(timer.arm());
    EXPECT_EQ(timer.remaining(), 40min);
    EXPECT_EQ(timers.advance(2h), 2U);
    EXPECT_EQ(runs.back(), 102h);
  }
};

TEST_F(ArmingAgain, ReplaysNoRunUnderCatchUp) { expect_no_replay(hourly(Repeat::catch_up)); }
TEST_F(ArmingAgain, ReplaysNoRunUnderSkipMissed) { expect_no_replay(hourly()); }
TEST_F(ArmingAgain, ReplaysNoRunUnderFixedDelay) { expect_no_replay(hourly(Repeat::fixed_delay)); }

TEST_F(ArmingAgain, ReplaysNoRunOnTheWallClock) {
  const Schedule first = timers.at(timers.now<WallClock>() + 1h);
  expect_no_replay(first.every(1h, Repeat::catch_up).make_timer(record()));
}

TEST_F(ArmingAgain, MakesUpNoPointThatPassedWhileItWasDisarmed) {
  Timer timer = hourly(Repeat::catch_up);
  timer.arm();
  timers.advance(90min);
  timer.disarm();
  timers.advance(10h);
  timer.arm();
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{1h, 12h}));
}

TEST_F(ArmingAgain, InTheRunForAPointTakesTheNextPoint) {
  Timer timer;
  timer = timers.at(start + 1h).every(1h).make_timer([&] {
    runs.push_back(elapsed());
    if (runs.size() == 1) timer.arm();
  });
  timer.arm();
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{1h, 2h}));
}

TEST_F(ArmingAgain, ReturnsToTheGridAfterARunOffIt) {
  Timer timer = hourly();
  timer.arm();
  timers.advance(70min);
  timer.arm(0s);
  timers.advance(10min);
  timer.arm();
  timers.advance(100min);
  EXPECT_EQ(runs, (Times{1h, 70min, 2h, 3h}));
}

TEST_F(ArmingAgain, BeforeItsFirstTimeTakesThatTime) {
  Timer timer = timers.at(start + 10h).every(1h).make_timer(record());
  timer.arm(0s);
  timers.advance(0s);
  timer.arm();
  EXPECT_EQ(timer.remaining(), 10h);
}

TEST_F(ArmingAgain, BeforeAnyRunStillCatchesUp) {
  Timer timer = hourly(Repeat::catch_up);
  timer.arm();
  timer.disarm();
  timers.advance(3h + 20min);
  timer.arm();
  EXPECT_EQ(timers.advance(0s), 3U);
}

}  // namespace
}  // namespace belfry::test
