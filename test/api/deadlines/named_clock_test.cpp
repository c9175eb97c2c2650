// A one-shot that is moved or armed to a time point waits on that time's clock.

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using ATimePoint = OnVirtualTime;

TEST_F(ATimePoint, OfTheWallOrBootClockCountsASuspend) {
  Timer wall = timers.make_timer(write('w'));
  wall.arm(timers.now<WallClock>() + 10h);
  const TimerId boot = timers.run_after(1s, write('b'));
  EXPECT_TRUE(timers.reset(boot, timers.now<BootClock>() + 11h));
  timers.suspend(8h);
  EXPECT_EQ(wall.remaining(), 2h);
  EXPECT_EQ(timers.advance(2h - 1ns), 0U);
  timers.advance(1h + 1ns);
  EXPECT_EQ(order, "wb");
}

TEST_F(ATimePoint, OfTheWallClockIsNotReachedEarlyIfTheTimeIsSetBack) {
  Timer timer = timers.make_timer(record());
  timer.arm(timers.now<WallClock>() + 1h);
  timers.step_wall_clock(-2h);
  timers.advance(5h);
  EXPECT_EQ(runs, Times{3h});
}

TEST_F(ATimePoint, OfTheSteadyClockTakesAWallTimerOffItsOwn) {
  const TimerId id = timers.run_at(timers.now<WallClock>() + 1h, record());
  timers.reset(id, timers.now() + 2h);
  timers.step_wall_clock(10h);
  timers.advance(5h);
  EXPECT_EQ(runs, Times{2h});
}

TEST_F(ATimePoint, LeavesLaterDelaysOnTheClockThatTheTimerWasAddedWith) {
  Timer steady = timers.after(1h).make_timer(write('s'));
  Timer wall = timers.at(timers.now<WallClock>()).make_timer(write('w'));
  steady.arm(timers.now<WallClock>() + 1min);
  wall.arm(timers.now() + 1min);
  timers.advance(1s);
  EXPECT_TRUE(timers.refresh(steady.id()));
  wall.arm(1h);
  timers.suspend(2h);
  timers.advance(0s);
  EXPECT_EQ(order, "w");
  EXPECT_EQ(steady.remaining(), 1h);
}

TEST_F(ATimePoint, GivenToAgainNamesTheClockOfTheNextRun) {
  Timer timer = timers.make_timer([this](Tick& tick) {
    runs.push_back(elapsed());
    if (tick.count() == 1) tick.again(timers.now<WallClock>() + 9h);
  });
  timer.arm();
  timers.advance(0s);
  timers.suspend(8h);
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{0h, 1h}));
}

TEST_F(ATimePoint, IsConvertedForATimerThatRepeats) {
  const TimerId id = timers.run_every(10h, record());
  timers.reset(id, timers.now<WallClock>() + 1h);
  timers.suspend(8h);
  timers.advance(11h);
  EXPECT_EQ(runs, (Times{1h, 11h}));
}

TEST_F(ATimePoint, IsComparedWithArmWithinByTheTimeThatIsLeft) {
  Timer timer = timers.make_timer(record());
  timer.arm(timers.now<WallClock>() + 1h);
  timer.arm_within(2h);
  timers.suspend(30min);
  EXPECT_EQ(timer.remaining(), 30min);
  timer.arm_within(10min);
  timers.suspend(30min);
  EXPECT_EQ(timer.remaining(), 10min);
}

using ChangingClocks = OnEachDriver;
BELFRY_ON_EACH_DRIVER(ChangingClocks);

TEST_P(ChangingClocks, EachArmRunsOnceAndNeverEarly) {
  Timer timer = timers().make_timer(counted());
  const auto arm_on = [&]<class C>(C /*clock*/) {
    const auto when = timers().now<C>() + 2ms;
    const int before = runs;
    timer.arm(1h);
    timer.arm(when);
    await_runs(before + 1);
    EXPECT_GE(timers().now<C>(), when);
  };
  for (int round = 0; round < 3; ++round) {
    arm_on(WallClock{});
    arm_on(Clock{});
    arm_on(BootClock{});
  }
  EXPECT_EQ(runs, 9);
}

TEST(OrderAcrossClocks, AWallTimerDoesNotOvertakePostsThatAreStillQueued) {
  constexpr int count = 20'000;
  TimerLoop loop;
  int posts = 0;
  int posts_before_it = -1;
  Timer wall = loop.at(WallClock::now()).make_timer([&] { posts_before_it = posts; });
  for (int i = 0; i < count; ++i) loop.post([&posts] { ++posts; });
  loop.run_due(0);  // from here on, this thread's commands skip the queue
  wall.arm(1ms);
  let_time_pass(2ms);
  while (loop.size() > 1 || posts_before_it < 0) loop.run_due(64);
  EXPECT_EQ(posts_before_it, count);
}

}  // namespace
}  // namespace belfry::test
