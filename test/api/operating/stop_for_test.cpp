#include <latch>
#include <memory>

#include "support/captures.hpp"
#include "support/service.hpp"

namespace belfry::test {
namespace {

TEST(StopFor, IsStopAndTrueWhenNoCallbackIsLeft) {
  for (const Stop mode : {Stop::cancel_pending, Stop::run_due}) {
    Count deaths = 0;
    TimerService timers;
    timers.run_after(1h, [mortal = Mortal(deaths)] { forbidden(); });
    EXPECT_TRUE(timers.stop_for(1h, mode));
    EXPECT_EQ(deaths, 1);
    EXPECT_TRUE(timers.stopped());
    EXPECT_FALSE(timers.post(forbidden));
    EXPECT_TRUE(timers.stop_for(0s));
  }
}

TEST(StopFor, IsTrueWithNoTimeAtAllIfNoCallbackIsRunning) {
  for (int round = 0; round < 20; ++round) {
    TimerService timers;
    timers.run_after(1h, forbidden);
    EXPECT_TRUE(timers.stop_for(0s));
  }
}

TEST(StopFor, WaitsForACallbackThatEndsWithinTheLimit) {
  for (const Seconds limit : {Seconds(1h), infinite}) {
    Gate gate;
    TimerService timers;
    block_a_worker(timers, gate);
    const BlockingCall stopper([&] {
      EXPECT_TRUE(timers.stop_for(limit));
      EXPECT_EQ(timers.size(), 0U);
    });
    eventually([&] { return timers.stopped(); });
    EXPECT_TRUE(stopper.blocks());
    gate.open();
  }
}

TEST(StopFor, IsFalseAfterTheLimitAndHasCancelledTheRestByDefault) {
  for (const unsigned workers : {0U, 1U}) {
    Gate gate;
    Count deaths = 0;
    TimerService timers({.workers = workers});
    block_a_worker(timers, gate);
    timers.post([mortal = Mortal(deaths)] { forbidden(); });
    timers.run_after(1h, [mortal = Mortal(deaths)] { forbidden(); });
    const TimePoint start = Clock::now();
    EXPECT_FALSE(timers.stop_for(10ms));
    EXPECT_GE(Clock::now() - start, 10ms);
    EXPECT_EQ(deaths, 2);
    EXPECT_TRUE(timers.stopped());
    EXPECT_FALSE(timers.stop_for(0s));
    EXPECT_FALSE(timers.stop_for(-1h));
    gate.open();
    EXPECT_TRUE(timers.stop_for(1h));
  }
}

TEST(StopFor, ALaterStopOrTheDestructorWaitsForWhatIsLeft) {
  for (const bool destroy : {false, true}) {
    Gate gate;
    auto timers = std::make_unique<TimerService>();
    block_a_worker(*timers, gate);
    EXPECT_FALSE(timers->stop_for(1ms));
    const BlockingCall stopper([&] {
      if (destroy) {
        timers.reset();
      } else {
        timers->stop();
      }
    });
    EXPECT_TRUE(stopper.blocks());
    gate.open();
  }
}

TEST(StopFor, KeepsItsLimitWhileAnotherThreadWaitsInStop) {
  Gate gate;
  TimerService timers;
  block_a_worker(timers, gate);
  const BlockingCall stopper([&] { timers.stop(); });
  EXPECT_TRUE(stopper.blocks());
  EXPECT_FALSE(timers.stop_for(1ms));
  gate.open();
}

TEST(StopFor, WithRunDueWhatWasDueStillRunsAfterTheLimit) {
  Gate gate;
  Count runs = 0;
  TimerService timers({.workers = 1});
  block_a_worker(timers, gate);
  timers.post([&] { ++runs; });
  EXPECT_FALSE(timers.stop_for(1ms, Stop::run_due));
  gate.open();
  timers.stop();
  EXPECT_EQ(runs, 1);
}

TEST(StopFor, CountsATaskThatAnExecutorHoldsOrRunsAsLeft) {
  Gate gate;
  Inbox strand;
  TimerService timers({.workers = 1});
  timers.after(0s).via(strand.submit()).run([&] { gate.pass(); });
  EXPECT_FALSE(timers.stop_for(1ms, Stop::run_due));
  const BlockingCall runner(strand.take());
  gate.await_arrival();
  EXPECT_FALSE(timers.stop_for(1ms));
  gate.open();
  EXPECT_TRUE(timers.stop_for(1h));
}

TEST(StopFor, FromACallbackDoesNotWait) {
  std::latch returned(1);
  TimerService timers;
  timers.post([&] {
    timers.stop_for(1h);
    returned.count_down();
  });
  returned.wait();
  EXPECT_TRUE(timers.stopped());
}

TEST(StopFor, RefusesNanAndStopsNothing) {
  TimerService timers;
  EXPECT_TRUE(refuses("limit", [&] { timers.stop_for(nan); }));
  EXPECT_FALSE(timers.stopped());
}

}  // namespace
}  // namespace belfry::test
