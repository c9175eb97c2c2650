#include <cstdint>
#include <vector>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using Disarming = OnEachDriver;
BELFRY_ON_EACH_DRIVER(Disarming);

TEST_P(Disarming, TakesAwayARunAndDestroysNothing) {
  Timer timer = timers().after(1ms).make_timer(counted());
  EXPECT_EQ(timer.disarm(), CancelResult::gone);
  driver->as_callback([&] {
    timer.arm();
    EXPECT_EQ(timer.disarm(), CancelResult::cancelled);
    EXPECT_EQ(timer.disarm(), CancelResult::gone);
    timer.arm(0s);
    EXPECT_EQ(timer.disarm_and_wait(), CancelResult::cancelled);
  });
  driver->run_for(2ms);
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(deaths, 0);
  EXPECT_FALSE(timer.remaining());

  EXPECT_TRUE(timer.arm());
  await_runs(1);
  EXPECT_EQ(timer.disarm(), CancelResult::gone);
  EXPECT_EQ(timer.disarm_and_wait(), CancelResult::gone);
}

TEST_P(Disarming, TakesAwayARunWhoseTaskIsQueued) {
  Timer timer = timers().after(0s).via(strand.submit()).make_timer(forbidden);
  timer.arm();
  const Task task = next_task();
  EXPECT_EQ(timer.disarm_and_wait(), CancelResult::cancelled);
  task();
}

TEST_P(Disarming, DuringARunSaysRunningAtOnceAndTakesAwayTheNext) {
  Timer timer = timers().every(1ms).make_timer(gated());
  timer.arm();
  run_into_gate();
  EXPECT_EQ(timer.disarm(), CancelResult::running);
  EXPECT_FALSE(timer.remaining());
  EXPECT_EQ(timer.disarm(), CancelResult::running);
  EXPECT_TRUE(timer.arm(0s));
  EXPECT_EQ(timer.disarm(), CancelResult::running);
  open_gate();
  driver->run_for(3ms);
  EXPECT_EQ(runs, 1);
  EXPECT_TRUE(timer.arm());
  await_runs(3);
}

TEST_P(Disarming, AndWaitingReturnsAfterTheRunWhoseEffectsAreThenVisible) {
  int effect = 0;
  Timer timer = timers().every(1ms).make_timer([&, mortal = Mortal(deaths)] {
    gate.pass();
    ++effect;
  });
  timer.arm();
  run_into_gate();
  EXPECT_TRUE(waits_for_gate([&] {
    EXPECT_EQ(timer.disarm_and_wait(), CancelResult::running);
    EXPECT_EQ(effect, 1);
  }));
  EXPECT_EQ(deaths, 0);
  EXPECT_FALSE(timer.remaining());
}

TEST_P(Disarming, AndWaitingAlsoWaitsForTheLastRunOfACancelledTimer) {
  Timer timer = timers().make_timer(gated());
  timer.arm();
  run_into_gate();
  timers().cancel(timer.id());
  EXPECT_TRUE(waits_for_gate([&] { EXPECT_EQ(timer.disarm_and_wait(), CancelResult::running); }));
}

TEST_P(Disarming, AndWaitingDoesNotWaitForARunThatALaterArmStarts) {
  Gate second;
  Timer timer = timers().make_timer([&] { (++runs == 1 ? gate : second).pass(); });
  timer.arm();
  const BlockingCall running([&] { await_runs(2); });
  gate.await_arrival();
  timer.arm(1h);
  BlockingCall waiter([&] { timer.disarm_and_wait(); });
  eventually([&] { return !timer.remaining(); });
  EXPECT_TRUE(waiter.blocks());
  timer.arm();
  gate.open();
  second.await_arrival();
  waiter.join();
  second.open();
}

TEST_P(Disarming, AndWaitingDoesNotWaitForItsOwnRun) {
  Timer timer;
  timer = timers().every(1ms).make_timer([&] {
    EXPECT_EQ(timer.disarm_and_wait(), CancelResult::running);
    ++runs;
  });
  timer.arm();
  await_runs(1);
  driver->run_for(3ms);
  EXPECT_EQ(runs, 1);
}

using TickOfATimer = OnVirtualTime;

TEST_F(TickOfATimer, NamesTheTimerAndCountsAcrossArms) {
  std::vector<std::uint64_t> counts;
  Timer timer;
  timer = timers.after(1s).make_timer([&](Tick& tick) {
    EXPECT_EQ(tick.id(), timer.id());
    EXPECT_EQ(tick.deadline(), timers.now());
    counts.push_back(tick.count());
  });
  for (int i = 0; i < 3; ++i) {
    timer.arm();
    timers.advance(1min);
  }
  EXPECT_EQ(counts, (std::vector<std::uint64_t>{1, 2, 3}));
}

TEST_F(TickOfATimer, AgainArmsWithoutAPeriod) {
  Timer timer = timers.after(1s).make_timer([&](Tick& tick) {
    runs.push_back(elapsed());
    if (runs.size() == 3) return;
    EXPECT_TRUE(runs.size() == 1 ? tick.again(2s) : tick.again(start + 10s));
  });
  timer.arm();
  timers.advance(1min);
  EXPECT_EQ(runs, (Times{1s, 3s, 10s}));
}

TEST_F(TickOfATimer, AgainMovesTheNextRunOfAPeriod) {
  Timer timer = timers.every(10s).make_timer([&](Tick& tick) {
    runs.push_back(elapsed());
    EXPECT_TRUE(runs.size() > 1 || tick.again(2s));
  });
  timer.arm();
  timers.advance(25s);
  EXPECT_EQ(runs, (Times{10s, 12s, 22s}));
}

TEST_F(TickOfATimer, AgainIsFalseFromADisarmUntilTheNextArm) {
  for (const Schedule& schedule : {timers.after(1s), timers.every(1s)}) {
    Timer timer;
    timer = schedule.make_timer([&](Tick& tick) {
      timer.disarm();
      EXPECT_FALSE(tick.again(1s));
      EXPECT_FALSE(timer.remaining());
      timer.arm(1h);
      EXPECT_TRUE(tick.again(2h));
    });
    timer.arm();
    EXPECT_EQ(timers.advance(1s), 1U);
    EXPECT_EQ(timer.remaining(), 2h);
  }
}

TEST_F(TickOfATimer, ADisarmDuringOneRunDoesNotBindTheNext) {
  Timer timer;
  timer = timers.after(1s).make_timer([&](Tick& tick) {
    runs.push_back(elapsed());
    if (runs.size() != 2) timer.disarm();
    EXPECT_EQ(tick.again(1s), runs.size() == 2);
  });
  for (int i = 0; i < 2; ++i) {
    timer.arm();
    timers.advance(10s);
  }
  EXPECT_EQ(runs, (Times{1s, 11s, 12s}));
}

TEST_F(TickOfATimer, StopDisarmsAndDoesNotEndTheTimer) {
  Timer timer = timers.every(1s).make_timer([&](Tick& tick) {
    runs.push_back(elapsed());
    tick.again(1s);
    tick.stop();
    EXPECT_FALSE(tick.again(1s));
  });
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(timer.arm());
    timers.advance(10s);
  }
  EXPECT_EQ(runs, (Times{1s, 11s}));
  EXPECT_EQ(timers.size(), 1U);
  EXPECT_EQ(timers.stats().finished, 0U);
}

}  // namespace
}  // namespace belfry::test
