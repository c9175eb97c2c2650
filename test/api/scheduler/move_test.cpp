#include <latch>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/service.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

void expect_no_run_ahead(Scheduler& timers, TimerId id) {
  EXPECT_FALSE(timers.reset(id, 0s));
  EXPECT_FALSE(timers.reset(id, timers.now()));
  EXPECT_FALSE(timers.refresh(id));
  EXPECT_FALSE(timers.set_interval(id, 1s));
  EXPECT_FALSE(timers.remaining(id));
}

TEST_P(EveryDriver, AnHourResetToAMillisecondRunsUnaided) {
  Count runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  const TimerId id = timers.run_after(1h, [&] { ++runs; });
  driver.run_for(1ms);
  EXPECT_TRUE(timers.reset(id, 1ms));
  driver.run_all();
  EXPECT_EQ(runs, 1);
}

TEST_P(EveryDriver, ADueTimerThatIsMovedWaitsForItsNewDeadline) {
  TimePoint moved_to;
  TimePoint ran_at;
  TimerId second;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  driver.as_callback([&] {
    timers.post([&] {
      EXPECT_EQ(timers.remaining(second), 0s);
      moved_to = timers.now() + 5ms;
      EXPECT_TRUE(timers.reset(second, moved_to));
    });
    second = timers.post([&] { ran_at = timers.now(); });
  });
  driver.run_all();
  EXPECT_GE(ran_at, moved_to);
}

TEST(MovingOnAService, AStaleExpiryDoesNotRunATimerThatWasPostponed) {
  Gate gate;
  std::latch passed(1);
  TimerService timers({.workers = 1});
  block_a_worker(timers, gate);
  const TimerId id = timers.post(forbidden);
  timers.post([&] { passed.count_down(); });
  await_dispatch(timers);
  EXPECT_TRUE(timers.reset(id, 1h));
  gate.open();
  passed.wait();
  EXPECT_GT(timers.remaining(id), 50min);
}

TEST(MovingOnAService, AnotherThreadMovesTheNextRunOfARunningTimer) {
  Gate gate;
  Count runs = 0;
  TimerService timers({.workers = 1});
  const TimerId id = timers.after(0s).every(1h).run([&] {
    ++runs;
    gate.pass();
  });
  gate.await_arrival();
  EXPECT_TRUE(timers.reset(id, 0s));
  gate.open();
  eventually([&] { return runs == 2; });
  EXPECT_GT(timers.remaining(id), 50min);
}

using Moving = OnVirtualTime;

TEST_F(Moving, ResetGoesEitherWayByDelayOrTimePoint) {
  const TimerId sooner = timers.run_after(1h, record());
  const TimerId later = timers.run_after(2s, record());
  timers.advance(1s);
  EXPECT_TRUE(timers.reset(sooner, 2s));
  EXPECT_TRUE(timers.reset(later, start + 2h));
  timers.advance(3h);
  EXPECT_EQ(runs, (Times{3s, 2h}));
}

TEST_F(Moving, TheLastOfSeveralMovesCounts) {
  const TimerId id = timers.run_after(5s, record());
  timers.advance(1s);
  for (const Duration delay : Times{1h, 1s, 2h, 9s}) EXPECT_TRUE(timers.reset(id, delay));
  timers.advance(3h);
  EXPECT_EQ(runs, Times{10s});
}

TEST_F(Moving, RemainingCountsDownAndStopsAtZero) {
  const TimerId id = timers.run_every(10s, nothing);
  EXPECT_EQ(timers.remaining(id), 10s);
  timers.advance(14s);
  EXPECT_EQ(timers.remaining(id), 6s);
  timers.stall(1min);
  EXPECT_EQ(timers.remaining(id), 0s);
}

TEST_F(Moving, RefreshCountsTheFirstDelayAgainEvenAfterAReset) {
  const TimerId id = timers.run_after(10s, record());
  timers.advance(9s);
  EXPECT_TRUE(timers.reset(id, 1h));
  EXPECT_TRUE(timers.refresh(id));
  timers.advance(2h);
  EXPECT_EQ(runs, Times{19s});
}

TEST_F(Moving, RefreshOfARepeatingTimerCountsItsPeriod) {
  const TimerId id = timers.after(1min).every(10s).run(record());
  timers.advance(1s);
  EXPECT_TRUE(timers.refresh(id));
  timers.advance(20s);
  EXPECT_EQ(runs, (Times{11s, 21s}));
}

TEST_F(Moving, ATimePointGivesNoIntervalUntilOneIsSet) {
  const TimerId id = timers.run_at(start + 10s, record());
  EXPECT_FALSE(timers.refresh(id));
  EXPECT_EQ(timers.remaining(id), 10s);
  EXPECT_TRUE(timers.set_interval(id, 5s));
  timers.advance(4s);
  EXPECT_TRUE(timers.refresh(id));
  timers.advance(1min);
  EXPECT_EQ(runs, Times{9s});
}

TEST_F(Moving, SetIntervalCountsFromNowOrFromTheStart) {
  const TimerId from_now = timers.run_after(10s, record());
  const TimerId from_start = timers.run_after(10s, record());
  const TimerId overdue = timers.run_after(10s, record());
  timers.advance(4s);
  EXPECT_TRUE(timers.set_interval(from_now, 20s));
  EXPECT_TRUE(timers.set_interval(from_start, 20s, From::start));
  EXPECT_TRUE(timers.set_interval(overdue, 1s, From::start));
  timers.advance(1min);
  EXPECT_EQ(runs, (Times{4s, 20s, 24s}));
}

TEST_F(Moving, TheStartIsThePresentDeadlineLessTheOldInterval) {
  const TimerId id = timers.run_every(10s, record());
  timers.reset(id, 25s);
  EXPECT_TRUE(timers.set_interval(id, 3s, From::start));
  timers.advance(21s);
  EXPECT_EQ(runs, (Times{18s, 21s}));
}

TEST_F(Moving, ATimerWithNoStartCountsFromNow) {
  const TimerId no_interval = timers.run_at(start + 1h, record());
  const TimerId endless = timers.run_after(infinite, record());
  timers.advance(1s);
  EXPECT_TRUE(timers.set_interval(no_interval, 2s, From::start));
  EXPECT_TRUE(timers.set_interval(endless, 3s, From::start));
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{3s, 4s}));
}

TEST_F(Moving, LaterRunsKeepTheirPeriodFromTheMovedOne) {
  const TimerId id = timers.run_every(10s, record());
  timers.advance(11s);
  timers.reset(id, 2s);
  timers.advance(22s);
  EXPECT_EQ(runs, (Times{10s, 13s, 23s, 33s}));
}

TEST_F(Moving, SettingTheIntervalFromInsideLeavesOneStreamOfRuns) {
  timers.run_every(10ms, [&](Tick& tick) {
    runs.push_back(elapsed());
    if (tick.count() > 1) return;
    EXPECT_EQ(timers.remaining(tick.id()), 10ms);
    EXPECT_TRUE(timers.set_interval(tick.id(), 50ms));
  });
  timers.advance(200ms);
  EXPECT_EQ(runs, (Times{10ms, 60ms, 110ms, 160ms}));
  EXPECT_EQ(timers.size(), 1U);
}

TEST_F(Moving, TheStartOfAFixedDelayIsTheEndOfTheRun) {
  timers.after(0s).every(10s, Repeat::fixed_delay).at_most(3).run([&](Tick& tick) {
    runs.push_back(elapsed());
    if (tick.count() > 1) return;
    EXPECT_TRUE(timers.set_interval(tick.id(), 4s, From::start));
    timers.stall(15s);
  });
  timers.advance(1min);
  EXPECT_EQ(runs, (Times{0s, 19s, 23s}));
}

TEST_F(Moving, IsRefusedOnceTheTimerHasEndedOrIsCancelled) {
  const TimerId ended = timers.post(nothing);
  const TimerId cancelled = timers.run_every(1s, forbidden);
  timers.cancel(cancelled);
  timers.advance(0s);
  expect_no_run_ahead(timers, ended);
  expect_no_run_ahead(timers, cancelled);
  EXPECT_EQ(timers.advance(1h), 0U);
}

TEST_F(Moving, IsRefusedOnceTheLastRunHasBegun) {
  timers.post([&](Tick& tick) { expect_no_run_ahead(timers, tick.id()); });
  timers.every(1s).at_most(1).run([&](Tick& tick) { expect_no_run_ahead(timers, tick.id()); });
  timers.run_every(1s, [&](Tick& tick) {
    timers.cancel(tick.id());
    expect_no_run_ahead(timers, tick.id());
  });
  timers.run_every(1s, [&](Tick& tick) {
    tick.stop();
    expect_no_run_ahead(timers, tick.id());
  });
  EXPECT_EQ(timers.advance(1h), 4U);
}

}  // namespace
}  // namespace belfry::test
