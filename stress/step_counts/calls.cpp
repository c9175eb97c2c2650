// The clock reads and system calls that the common paths do without.

#include <gtest/gtest.h>

#include <belfry/belfry.hpp>
#include <chrono>

#include "step_counts/meter.hpp"

namespace work {
namespace {

using namespace std::chrono_literals;

// The first call takes a reading, which the others use until the clock has moved on.
TEST(ClockReads, EveryCallWithACoarseDelaySharesARecentOne) {
  belfry::TimerService timers({.workers = 0, .wake_early = false});
  const auto reads_of = [&](const belfry::Schedule& schedule) {
    belfry::Timer timer = schedule.make_timer([] {});
    const auto add_and_move = [&] {
      timers.cancel(schedule.run([] {}));
      timers.cancel(schedule.label("with a side block").run([] {}));
      timer.arm();
      timer.arm(1h);
      timer.arm_within(1h);
      timers.reset(timer.id(), 1h);
      timers.refresh(timer.id());
    };
    jump(CLOCK_MONOTONIC, 1ms);
    return calls_of(add_and_move).clock_reads;
  };
  EXPECT_GE(reads_of(timers.after(1h)), 7);
  const belfry::Schedule coarse = timers.after(1h).coarse(10ms);
  EXPECT_EQ(reads_of(coarse), 1);
  EXPECT_EQ(reads_of(coarse), 1);
  EXPECT_GE(reads_of(coarse.coarse(10us)), 7) << "the margin would exceed this resolution";
}

TEST(ClockReads, ABurstOfRunsWithCoarseAgainsSharesARecentOne) {
  belfry::TimerLoop loop;
  constexpr int timers = 100;
  for (int i = 0; i < timers; ++i)
    loop.every(1s).coarse(10ms).run([](belfry::Tick& tick) { tick.again(1h); });
  jump(CLOCK_MONOTONIC, 2s);
  EXPECT_LT(calls_of([&] { EXPECT_EQ(loop.run_due(), timers); }).clock_reads, timers / 10);
}

TEST(SystemCalls, ALoopsTurnMakesNoneWhileItsNextDeadlineStays) {
  belfry::TimerLoop loop;
  ASSERT_GE(loop.fd(), 0);
  const auto turn = [&](belfry::Duration timeout) {
    const belfry::TimerId request = loop.run_after(timeout, [] {});
    EXPECT_GT(loop.timeout_ms(), 0);
    EXPECT_EQ(loop.run_due(), 0U);
    loop.cancel(request);
  };
  loop.run_after(10s, [] {});
  EXPECT_GT(calls_of([&] { turn(30s); }).system_calls, 0);
  for (int i = 0; i < 100; ++i) EXPECT_EQ(calls_of([&] { turn(30s); }).system_calls, 0) << i;
  EXPECT_GT(calls_of([&] { turn(1s); }).system_calls, 0);
}

TEST(IdleTurns, TakeNoMoreStepsAmongTimersWithSlack) {
  const auto steps_with = [](belfry::Duration slack) {
    belfry::TimerLoop loop;
    for (int i = 0; i < 40; ++i) {
      loop.after(30s).slack(slack).run([] {});
      jump(CLOCK_MONOTONIC, 300ms);  // so that each has a bucket, which tiny budgets can cascade
    }
    for (int i = 0; i < 100; ++i) EXPECT_GT(loop.timeout_ms(), 0);
    return steps_of([&] { EXPECT_GT(loop.timeout_ms(), 0); });
  };
  EXPECT_LE(steps_with(1min), steps_with(0s));
}

class BesideAFarWallTimer : public testing::Test {
 protected:
  BesideAFarWallTimer() {
    EXPECT_GE(loop.fd(), 0);
    loop.run_at(loop.now<std::chrono::system_clock>() + 1h, [] {});
    loop.run_at(loop.now<belfry::BootClock>() + 2h, [] {});
    for (int i = 0; i < 3; ++i) turn();
  }
  Calls turn() {
    return calls_of([this] { runs += loop.run_due(); });
  }

  belfry::TimerLoop loop;
  std::size_t runs = 0;
};

TEST_F(BesideAFarWallTimer, AnIdleTurnMakesNoSystemCallAndReadsOneClock) {
  for (int i = 0; i < 100; ++i) {
    const Calls calls = turn();
    EXPECT_EQ(calls.system_calls, 0);
    EXPECT_EQ(calls.clock_reads, 1);
  }
}

TEST_F(BesideAFarWallTimer, ATurnNoticesThatTheTimeWasSet) {
  jump(CLOCK_REALTIME, -1ms);
  EXPECT_GT(turn().system_calls, 0) << "the timerfd has reported that, and must be cleared";
  jump(CLOCK_REALTIME, 61min);
  turn();
  EXPECT_EQ(runs, 1U);
}

TEST_F(BesideAFarWallTimer, ASettingThatDoesNotShowInTheClocksIsClearedEventually) {
  int turns = 1;
  while (turn().system_calls == 0) ASSERT_LT(++turns, 10'000);
}

}  // namespace
}  // namespace work
