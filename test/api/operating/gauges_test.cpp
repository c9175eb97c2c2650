#include <cstddef>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

static_assert(offsetof(Stats, lateness) < offsetof(Stats, oldest_due) &&
              offsetof(Stats, oldest_due) < offsetof(Stats, oldest_run));

/// Whether `gauge` counts from a moment between `earliest` and `latest`.
testing::AssertionResult counts_from(const Scheduler& timers, Duration Stats::* gauge,
                                     TimePoint earliest, TimePoint latest) {
  const Duration least = Clock::now() - latest;
  const Duration value = timers.stats().*gauge;
  const Duration most = Clock::now() - earliest;
  if (value >= least && value <= most) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << value.count() << " ns is outside " << least.count() << ".." << most.count();
}

using Gauges = OnEachDriver;
BELFRY_ON_EACH_DRIVER(Gauges);

TEST_P(Gauges, AreZeroWithNothingDueOrRunning) {
  const Timer idle = timers().make_timer(forbidden);
  timers().run_after(1h, forbidden);
  timers().post([&] { driver->be_slow(1ms); });
  driver->run_for(2ms);
  eventually([&] { return timers().stats().oldest_run == 0s; });
  EXPECT_EQ(timers().stats().oldest_due, 0s);
}

TEST(GaugesOfAService, OldestDueIsTheMostOverdueRunBehindAStuckWorkerOrTimerThread) {
  for (const unsigned workers : {0U, 1U}) {
    Gate gate;
    TimerService timers({.workers = workers});
    block_a_worker(timers, gate);
    EXPECT_EQ(timers.stats().oldest_due, 0s);
    const TimePoint before = Clock::now();
    const TimerId oldest = timers.after(0s).priority(Priority::low).run(nothing);
    const TimePoint between = Clock::now();
    let_time_pass(10ms);
    const TimePoint later = Clock::now();
    for (int i = 0; i < 10'000; ++i) timers.post(nothing);
    const TimePoint last = Clock::now();
    let_time_pass(5ms);
    EXPECT_TRUE(counts_from(timers, &Stats::oldest_due, before, between));
    timers.cancel(oldest);
    EXPECT_TRUE(counts_from(timers, &Stats::oldest_due, later, last));
    gate.open();
    eventually([&] { return timers.size() == 0; });
    EXPECT_EQ(timers.stats().oldest_due, 0s);
  }
}

TEST(GaugesOfAService, OldestDueSeesWhatComesDueWhileTheTimerThreadIsStuckInASubmit) {
  Gate gate;
  TimerService timers({.workers = 2});
  const TimerId filed = timers.run_after(1h, nothing);
  timers.after(0s)
      .via([&](Task task) {
        task();
        gate.pass();
      })
      .run(nothing);
  gate.await_arrival();
  const TimePoint before = Clock::now();
  timers.reset(filed, 1ms);
  const TimePoint after = Clock::now();
  let_time_pass(5ms);
  EXPECT_TRUE(counts_from(timers, &Stats::oldest_due, before + 1ms, after + 1ms));
  gate.open();
}

TEST(GaugesOfAService, OldestRunIsTheLongestRunInProgressOnAWorkerOrTheTimerThread) {
  Gate first;
  Gate second;
  Gate direct;
  TimerService timers({.workers = 2});
  const TimePoint start = Clock::now();
  const TimerId longest = block_a_worker(timers, first);
  const TimePoint first_began = Clock::now();
  let_time_pass(5ms);
  const TimePoint before_direct = Clock::now();
  const TimerId shortest = block_a_worker(timers, second);
  timers.after(0s).via(Executor::direct()).run([&] { direct.pass(); });
  direct.await_arrival();
  const TimePoint direct_began = Clock::now();
  let_time_pass(5ms);
  EXPECT_TRUE(counts_from(timers, &Stats::oldest_run, start, first_began));

  first.open();
  second.open();
  timers.cancel_and_wait(longest);
  timers.cancel_and_wait(shortest);
  eventually([&] {
    return static_cast<bool>(counts_from(timers, &Stats::oldest_run, before_direct, direct_began));
  });
  direct.open();
  timers.stop();
  EXPECT_EQ(timers.stats().oldest_run, 0s);
}

TEST(GaugesOfAWatchedLoop, CountTheRunsThatATurnLeftDue) {
  TimerLoop loop;
  static_cast<void>(loop.fd());
  loop.post(nothing);
  loop.post(nothing);
  loop.run_due(1);
  let_time_pass(1ms);
  EXPECT_GE(loop.stats().oldest_due, 1ms);
}

TEST(GaugesOfAWatchedLoop, CountAnOverdueTimerOfAnotherClock) {
  TimerLoop loop;
  static_cast<void>(loop.fd());
  loop.run_at(BootClock::now() + 5ms, nothing);
  loop.run_due(0);
  let_time_pass(6ms);
  EXPECT_GE(loop.stats().oldest_due, 1ms);
}

}  // namespace
}  // namespace belfry::test
