#include <array>
#include <atomic>
#include <cstddef>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class ArmWithin : public OnVirtualTime {
 protected:
  /// Its first run calls arm_within(`delay`).
  void arm_within_from_first_run(const Schedule& schedule, Duration delay) {
    timer = schedule.make_timer([this, delay](Tick& tick) {
      runs.push_back(elapsed());
      if (tick.count() == 1) timer.arm_within(delay);
    });
    timer.arm();
  }

  Schedule hourly() { return timers.calendar(on_the_hour); }

  Timer timer = timers.after(1h).make_timer(record());
};

TEST_F(ArmWithin, ArmsAnIdleTimerForOneRun) {
  EXPECT_TRUE(timer.arm_within(10ms));
  timers.advance(2h);
  EXPECT_EQ(runs, Times{10ms});
}

TEST_F(ArmWithin, BringsALaterRunForward) {
  timer.arm();
  timers.advance(1s);
  EXPECT_TRUE(timer.arm_within(1s));
  timers.advance(2h);
  EXPECT_EQ(runs, Times{2s});
}

TEST_F(ArmWithin, LeavesASoonerRunSoThatEachBatchCountsFromItsFirstCall) {
  for (int write = 0; write < 10; ++write) {
    EXPECT_TRUE(timer.arm_within(10ms));
    timers.advance(3ms);
  }
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{10ms, 22ms, 34ms}));
}

TEST_F(ArmWithin, PaysNoHeedToARunThatWasDisarmed) {
  timer.arm(1ms);
  timer.disarm();
  timer.arm_within(10ms);
  timers.advance(1h);
  EXPECT_EQ(runs, Times{10ms});
}

TEST_F(ArmWithin, LeavesADueRunItsPlaceInTheOrder) {
  timer = timers.make_timer(write('a'));
  timer.arm(1ms);
  timers.run_after(2ms, write('b'));
  timers.stall(3ms);
  timer.arm_within(0s);
  timers.advance(0s);
  EXPECT_EQ(order, "ab");
}

TEST_F(ArmWithin, LeavesTheTaskOfADueRunValid) {
  Inbox inbox;
  timer = timers.after(0s).via(inbox.submit()).make_timer(record());
  timer.arm();
  timers.advance(0s);
  timer.arm_within(10ms);
  inbox.take()();
  EXPECT_EQ(runs, Times{0s});
  EXPECT_EQ(timers.advance(1h), 0U);
}

TEST_F(ArmWithin, KeepsThePeriodAndShiftsTheGridOnlyIfItMovesTheRun) {
  timer = timers.every(10s).make_timer(record());
  timer.arm();
  timer.arm_within(15s);
  timers.advance(21s);
  timer.arm_within(2s);
  timers.advance(15s);
  EXPECT_EQ(runs, (Times{10s, 20s, 23s, 33s}));
}

TEST_F(ArmWithin, CountsOnTheTimersOwnClock) {
  timer = timers.at(timers.now<WallClock>() + 1h).make_timer(record());
  timer.arm();
  timers.step_wall_clock(50min);
  timer.arm_within(20min);
  EXPECT_EQ(timer.remaining(), 10min);
  timer.arm_within(5min);
  EXPECT_EQ(timer.remaining(), 5min);
}

TEST_F(ArmWithin, DuringARunSetsTheNext) {
  arm_within_from_first_run(timers.after(1s), 10s);
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{1s, 11s}));
}

TEST_F(ArmWithin, DuringARunBringsTheNextOfAnyRepeatForward) {
  for (const Schedule& schedule :
       {hourly(), timers.every(1h), timers.every(1h, Repeat::fixed_delay)}) {
    runs.clear();
    const Duration begun = elapsed();
    arm_within_from_first_run(schedule, 10min);
    timers.advance(70min);
    EXPECT_EQ(runs, (Times{begun + 1h, begun + 70min}));
  }
}

TEST_F(ArmWithin, DuringARunLeavesASoonerNextOfAnyRepeat) {
  for (const Schedule& schedule :
       {hourly(), timers.every(1h), timers.every(1h, Repeat::fixed_delay)}) {
    runs.clear();
    const Duration begun = elapsed();
    arm_within_from_first_run(schedule, 5h);
    timers.advance(2h);
    EXPECT_EQ(runs, (Times{begun + 1h, begun + 2h}));
  }
}

TEST_F(ArmWithin, TakesAPastDelayForNowAndAnEndlessOneForNever) {
  EXPECT_TRUE(timer.arm_within(infinite));
  EXPECT_GT(timer.remaining(), 24h * 365 * 50);
  EXPECT_TRUE(timer.arm_within(-1h));
  EXPECT_TRUE(timer.arm_within(std::chrono::hours::max()));
  EXPECT_EQ(runs, Times{});
  timers.advance(1h);
  EXPECT_EQ(runs, Times{0s});
}

TEST_F(ArmWithin, RefusesNanAndMovesNothing) {
  timer.arm();
  EXPECT_TRUE(refuses("delay", [&] { timer.arm_within(nan); }));
  EXPECT_EQ(timer.remaining(), 1h);
}

TEST_F(ArmWithin, IsFalseForAnEmptyHandleAndOnceTheTimerHasEnded) {
  EXPECT_FALSE(Timer().arm_within(1s));
  timer.arm(1ms);
  timers.cancel(timer.id());
  EXPECT_FALSE(timer.arm_within(1s));
  {
    VirtualTimers destroyed;
    timer = destroyed.make_timer(forbidden);
    timer.arm(1ms);
  }
  EXPECT_FALSE(timer.arm_within(1s));
}

// The values are plain, so ThreadSanitizer reports a run that need not have seen them.
TEST(ArmWithinThreads, ARunThatStaysWhereItIsSeesWhatTheCallerDid) {
  Inbox inbox;
  int written = 0;
  int seen = 0;
  std::atomic<bool> called = false;
  TimerService timers;
  Timer timer = timers.after(0s).via(inbox.submit()).make_timer([&] { seen = written; });
  timer.arm();
  const Task task = inbox.take();
  const std::jthread writer([&] {
    written = 1;
    timer.arm_within(1h);
    called.store(true, std::memory_order_relaxed);
  });
  eventually([&] { return called.load(std::memory_order_relaxed); });
  task();
  EXPECT_EQ(seen, 1);
}

TEST(ArmWithinThreads, NoWriteIsLeftWithoutARunThatSeesIt) {
  constexpr int writers = 3;
  std::array<Count, writers> written{};
  std::array<Count, writers> flushed{};
  TimerService timers({.workers = 2});
  Timer timer = timers.make_timer([&] {
    for (std::size_t i = 0; i < writers; ++i) {
      flushed[i] = written[i].load(std::memory_order_relaxed);
    }
  });
  on_threads(writers, [&](int thread) {
    const auto own = static_cast<std::size_t>(thread);
    for (int write = 1; write <= repeats(2000); ++write) {
      written[own].store(write, std::memory_order_relaxed);
      EXPECT_TRUE(timer.arm_within(write % 5 * 3us));
      eventually([&] { return flushed[own] == write; });
    }
  });
}

}  // namespace
}  // namespace belfry::test
