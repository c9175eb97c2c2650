#include <cstddef>
#include <functional>
#include <stdexcept>

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class VirtualTime : public OnVirtualTime {
 protected:
  /// How far the steady, wall and boot clocks have moved.
  [[nodiscard]] Times moved() const {
    return {elapsed(), timers.now<WallClock>() - wall_start, timers.now<BootClock>() - boot_start};
  }

  const WallClock::time_point wall_start = timers.now<WallClock>();
  const BootClock::time_point boot_start = timers.now<BootClock>();
};

TEST_F(VirtualTime, TheClocksStartAtFixedValues) {
  EXPECT_EQ(start, TimePoint(1000h));
  EXPECT_EQ(boot_start, BootClock::time_point(1000h));
  EXPECT_EQ(wall_start, std::chrono::sys_days(std::chrono::year{2030} / 1 / 1));
}

TEST_F(VirtualTime, AdvanceMovesEveryClockWithOrWithoutTimers) {
  EXPECT_EQ(timers.advance(1.5s), 0U);
  timers.run_after(1s, nothing);
  EXPECT_EQ(timers.advance(2500ms), 1U);
  EXPECT_EQ(moved(), (Times{4s, 4s, 4s}));
}

TEST_F(VirtualTime, StallSuspendAndStepMoveTheirClocksAndRunNothing) {
  timers.post(record());
  timers.run_at(wall_start + 1s, record());
  timers.stall(1s);
  EXPECT_EQ(moved(), (Times{1s, 1s, 1s}));
  timers.suspend(10s);
  EXPECT_EQ(moved(), (Times{1s, 11s, 11s}));
  timers.step_wall_clock(100s);
  EXPECT_EQ(moved(), (Times{1s, 111s, 11s}));
  timers.step_wall_clock(-200s);
  EXPECT_EQ(moved(), (Times{1s, -89s, 11s}));
  EXPECT_EQ(runs, Times{});
}

TEST_F(VirtualTime, OnlyTheWallClockMayGoBackAndNoneByNan) {
  for (const Seconds bad : {Seconds(-1ns), nan}) {
    EXPECT_TRUE(refuses("duration", [&] { timers.advance(bad); }));
    EXPECT_TRUE(refuses("duration", [&] { timers.stall(bad); }));
    EXPECT_TRUE(refuses("duration", [&] { timers.suspend(bad); }));
  }
  EXPECT_TRUE(refuses("step", [&] { timers.step_wall_clock(nan); }));
  EXPECT_EQ(moved(), (Times{0s, 0s, 0s}));
}

TEST_F(VirtualTime, OneLargeStepShowsEachRunItsOwnDeadline) {
  timers.run_every(3s, record());
  EXPECT_EQ(timers.advance(9s), 3U);
  EXPECT_EQ(runs, (Times{3s, 6s, 9s}));
}

TEST_F(VirtualTime, AdvanceRunsTimersAddedOnTheWay) {
  timers.run_after(1s, [&] {
    timers.post(record());
    timers.run_after(4s, record());
    timers.run_after(4s + 1ns, forbidden);
  });
  timers.run_after(2s, record());
  EXPECT_EQ(timers.advance(5s), 4U);
  EXPECT_EQ(runs, (Times{1s, 2s, 5s}));
}

TEST_F(VirtualTime, ASlowCallbackMakesOthersOverdueButBringsNoneIntoTheAdvance) {
  timers.run_after(1s, [&] { timers.stall(10s); });
  timers.run_after(2s, record());
  timers.run_after(6s, record());
  EXPECT_EQ(timers.advance(5s), 2U);
  EXPECT_EQ(timers.advance(0s), 1U);
  EXPECT_EQ(runs, (Times{11s, 11s}));
}

TEST_F(VirtualTime, SlackIsNeverUsed) {
  timers.after(1s).slack(1h).run(record());
  timers.advance(1s);
  EXPECT_EQ(runs, Times{1s});
}

TEST_F(VirtualTime, AnExceptionLeavesThroughAdvanceAndLosesNoTimer) {
  timers.run_every(1s, [](Tick& tick) {
    if (tick.count() == 1) throw std::range_error("run 1");
  });
  timers.run_after(1s, record());
  EXPECT_TRUE(throws<std::range_error>("run 1", [&] { timers.advance(1min); }));
  EXPECT_EQ(elapsed(), 1s);
  EXPECT_EQ(timers.advance(1s), 2U);
  EXPECT_EQ(runs, Times{1s});
}

TEST_F(VirtualTime, AdvanceGivesUpOnCallbacksThatReaddThemselvesAtOneInstant) {
  std::size_t rounds = 0;
  std::function<void()> repost = [&] {
    ++rounds;
    timers.post(std::ref(repost));
  };
  timers.post(std::ref(repost));
  EXPECT_TRUE(throws<std::logic_error>("100000 rounds", [&] { timers.advance(1s); }));
  EXPECT_EQ(rounds, VirtualTimers::max_rounds);
}

TEST_F(VirtualTime, ManyRunsAtOneInstantAreNoEndlessLoop) {
  constexpr std::size_t many = VirtualTimers::max_rounds + 10;
  for (std::size_t i = 0; i < many; ++i) timers.post(nothing);
  EXPECT_EQ(timers.advance(0s), many);
  timers.every(1ns, Repeat::catch_up).run(nothing);
  timers.stall(Duration(many));
  EXPECT_EQ(timers.advance(0s), many);
}

TEST_F(VirtualTime, BetweenIsCalledFirstAndAfterTheRunsOfEachDeadline) {
  timers.run_after(1s, write('a'));
  timers.run_after(1s, write('b'));
  timers.run_after(2h, write('c'));
  timers.cancel(timers.run_after(1h, forbidden));
  const auto between = [this] {
    order += '|';
    runs.push_back(elapsed());
  };
  EXPECT_EQ(timers.advance(3h, between), 3U);
  EXPECT_EQ(order, "|ab|c|");
  EXPECT_EQ(runs, (Times{0s, 1s, 2h}));
  EXPECT_EQ(elapsed(), 3h);
}

TEST_F(VirtualTime, TimersThatBetweenAddsRunUpToTheEndAndNoFurther) {
  const auto beat_again = [this] { timers.run_after(5s, record()); };
  EXPECT_EQ(timers.advance(29s, beat_again), 5U);
  EXPECT_EQ(runs, (Times{5s, 10s, 15s, 20s, 25s}));
  EXPECT_EQ(elapsed(), 29s);
}

TEST_F(VirtualTime, ATimerThatBetweenPostsAtTheVeryEndStillRuns) {
  timers.run_after(1s, write('a'));
  timers.advance(1s, [this] {
    if (order == "a") timers.post(write('b'));
  });
  EXPECT_EQ(order, "ab");
}

TEST_F(VirtualTime, ABetweenThatThrowsOrNeverLetsTimePassEndsTheAdvance) {
  timers.run_after(1s, record());
  const auto fail_after_a_run = [this] {
    if (!runs.empty()) throw std::runtime_error("handler");
  };
  EXPECT_TRUE(throws<std::runtime_error>("handler", [&] { timers.advance(1h, fail_after_a_run); }));
  EXPECT_EQ(elapsed(), 1s);

  const auto post_again = [this] { timers.post(nothing); };
  EXPECT_TRUE(throws<std::logic_error>("100000 rounds", [&] { timers.advance(1s, post_again); }));
  EXPECT_TRUE(refuses("between", [&] { timers.advance(1s, nullptr); }));
}

}  // namespace
}  // namespace belfry::test
