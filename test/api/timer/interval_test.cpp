// The interval that set_interval gives a Timer lasts.

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using ATimersInterval = OnVirtualTime;

TEST_F(ATimersInterval, IsStoredWhileItIsIdleAndLeavesItIdle) {
  Timer timer = timers.every(1min).jitter(1ns).make_timer(record());
  EXPECT_TRUE(timers.set_interval(timer.id(), 5s));
  EXPECT_TRUE(timers.set_interval(timer.id(), 1s, From::start));
  EXPECT_FALSE(timer.remaining());
  timer.arm();
  EXPECT_EQ(timers.advance(10s + 1ns), 10U);
  EXPECT_TRUE(refuses("interval", [&] { timers.set_interval(timer.id(), 0s); }));
}

TEST_F(ATimersInterval, IsWhatArmWaitsFor) {
  for (const Schedule& schedule : {timers.after(1min), timers.every(1min)}) {
    Timer timer = schedule.make_timer(forbidden);
    timer.arm();
    timers.set_interval(timer.id(), 7s);
    timer.disarm();
    timer.arm();
    EXPECT_EQ(timer.remaining(), 7s);
  }
  Timer plain = timers.make_timer(forbidden);
  timers.set_interval(plain.id(), 7s);
  plain.arm();
  EXPECT_EQ(plain.remaining(), 7s);
}

TEST_F(ATimersInterval, DoesNotReplaceAFirstRunThatTheScheduleNames) {
  for (const Schedule& schedule : {timers.after(1min).every(1h), timers.at(start + 1min)}) {
    Timer timer = schedule.make_timer(forbidden);
    EXPECT_TRUE(timers.set_interval(timer.id(), 7s));
    timer.arm();
    EXPECT_EQ(timer.remaining(), 1min);
    timers.refresh(timer.id());
    EXPECT_EQ(timer.remaining(), 7s);
  }
}

TEST_F(ATimersInterval, CanBeSetByItsOwnRunForTheNextArm) {
  Timer timer = timers.after(1s).make_timer([this](Tick& tick) {
    runs.push_back(elapsed());
    EXPECT_TRUE(timers.set_interval(tick.id(), 5s));
  });
  timer.arm();
  timers.advance(10s);
  timer.arm();
  timers.advance(10s);
  EXPECT_EQ(runs, (Times{1s, 15s}));
}

}  // namespace
}  // namespace belfry::test
