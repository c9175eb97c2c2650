// One call is held at one point after another, while a second thread makes other calls. The
// outcome must be that of some order of the calls, and the other thread must never have to wait.

#include "process/kernel/single_step.hpp"

#include <functional>
#include <optional>
#include <utility>

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class SingleStepped : public OnVirtualTime {
 protected:
  using Step = std::function<void()>;

  /// Instructions between two points. Each try steps from the start, at some microseconds a step.
  static constexpr int stride = 4;

  void SetUp() override {
    if (!can_single_step) GTEST_SKIP() << "needs x86-64, and no sanitizer";
  }

  /// Goes through `prepare`, `call` with `meanwhile` inside it, and `check`, for each point.
  void try_each(const Step& prepare, const Step& call, const std::function<bool()>& meanwhile,
                const Step& check) {
    prepare();
    call();  // so that this thread's first call, which may take locks, is over
    int instructions = 0;
    for (; !HasFailure(); instructions += stride) {
      SCOPED_TRACE(instructions);
      prepare();
      timers.advance(0s);
      if (!interrupt_after(instructions, call, meanwhile)) break;
      check();
    }
    EXPECT_GT(instructions, 20);
  }

  static std::function<bool()> once(Step step) {
    return [step = std::move(step)] {
      step();
      return false;
    };
  }

  /// Replaces `id` with a one-shot of ten seconds.
  Step fresh_timer() {
    return [this] {
      timers.cancel(id);
      id = timers.run_after(10s, nothing);
    };
  }

  /// A second passes, and then `move` is made.
  std::function<bool()> a_second_later(Step move) {
    return once([this, move = std::move(move)] {
      timers.stall(1s);
      move();
    });
  }

  TimerId id;
};

TEST_F(SingleStepped, ARefreshNeverPullsBackALaterRefresh) {
  const Step refresh = [&] { timers.refresh(id); };
  try_each(fresh_timer(), refresh, a_second_later(refresh),
           [&] { EXPECT_EQ(timers.remaining(id), 10s); });
}

TEST_F(SingleStepped, AResetNeverPullsBackALaterReset) {
  const Step reset = [&] { timers.reset(id, 20s); };
  try_each(fresh_timer(), reset, a_second_later(reset),
           [&] { EXPECT_EQ(timers.remaining(id), 20s); });
}

TEST_F(SingleStepped, AResetThatLandsLastCountsFromAfterAMoveToTheSameDeadline) {
  TimePoint deadline;
  const Step prepare = [&] {
    fresh_timer()();
    deadline = timers.now() + 10s;
  };
  try_each(
      prepare, [&] { timers.reset(id, 20s); }, a_second_later([&] { timers.reset(id, deadline); }),
      [&] { EXPECT_TRUE(timers.remaining(id) == 9s || timers.remaining(id) == 20s); });
}

TEST_F(SingleStepped, ARefreshAroundASetIntervalCountsWithTheNewInterval) {
  try_each(
      fresh_timer(), [&] { timers.refresh(id); },
      a_second_later([&] { timers.set_interval(id, 30s); }),
      [&] { EXPECT_EQ(timers.remaining(id), 30s); });
}

TEST_F(SingleStepped, ASetIntervalAroundARefreshCountsFromThatRefresh) {
  for (const From from : {From::now, From::start}) {
    try_each(
        fresh_timer(), [&] { timers.set_interval(id, 30s, from); },
        a_second_later([&] { timers.refresh(id); }), [&] { EXPECT_EQ(timers.remaining(id), 30s); });
  }
}

// The deadline is never before and after the set_interval, so only the interval tells of it.
TEST_F(SingleStepped, ARefreshNeverShowsTheOldIntervalOnceASetIntervalHasReturned) {
  bool is_set = false;
  const Step prepare = [&] {
    fresh_timer()();
    timers.reset(id, Duration::max());
    is_set = false;
  };
  const auto set_and_keep_looking = [&] {
    if (!std::exchange(is_set, true)) timers.set_interval(id, Duration::max());
    EXPECT_GT(timers.remaining(id), 24h);
    return !HasFailure();
  };
  try_each(prepare, [&] { timers.refresh(id); }, set_and_keep_looking, nothing);
}

TEST_F(SingleStepped, OfTwoSetIntervalsOneGivesBothTheDeadlineAndTheInterval) {
  const Step check = [&] {
    const std::optional<Duration> remaining = timers.remaining(id);
    EXPECT_TRUE(remaining == 20s || remaining == 30s);
    timers.refresh(id);
    EXPECT_EQ(timers.remaining(id), remaining);
  };
  try_each(
      fresh_timer(), [&] { timers.set_interval(id, 20s); },
      a_second_later([&] { timers.set_interval(id, 30s); }), check);
}

class ArmingSingleStepped : public SingleStepped {
 protected:
  /// Leaves the timer idle, or with a run ten seconds ahead.
  Step starting(bool armed) {
    return [this, armed] {
      timer.disarm();
      if (armed) timer.arm();
      runs.clear();
    };
  }

  Timer timer = timers.after(10s).make_timer(record());
};

TEST_F(ArmingSingleStepped, AnArmNeverPullsBackALaterArm) {
  const Step arm = [&] { timer.arm(); };
  for (const bool armed : {false, true}) {
    try_each(starting(armed), arm, a_second_later(arm), [&] {
      EXPECT_EQ(timers.advance(10s - 1ns), 0U);
      EXPECT_EQ(timers.advance(1ns), 1U);
    });
  }
}

TEST_F(ArmingSingleStepped, AnArmThatOverlapsTheRunAheadIsFollowedByARunOfItsOwn) {
  const auto run_what_is_ahead = once([&] { timers.advance(10s); });
  try_each(
      starting(true), [&] { timer.arm(1min); }, run_what_is_ahead,
      [&] {
        EXPECT_GE(timer.remaining(), runs.empty() ? 50s : 60s);
        EXPECT_EQ(timers.advance(1min), 1U);
      });
}

TEST_F(ArmingSingleStepped, AnArmAroundADisarmEitherRunsOrIsTakenAway) {
  CancelResult result{};
  try_each(
      starting(false), [&] { timer.arm(); }, once([&] { result = timer.disarm(); }),
      [&] { EXPECT_EQ(timers.advance(1min), result == CancelResult::cancelled ? 0U : 1U); });
}

TEST_F(ArmingSingleStepped, ADisarmAroundTheRunEitherTakesItAwayOrSaysGone) {
  CancelResult result{};
  try_each(
      starting(true), [&] { result = timer.disarm(); }, once([&] { timers.advance(1min); }),
      [&] { EXPECT_EQ(result, runs.empty() ? CancelResult::cancelled : CancelResult::gone); });
}

TEST_F(ArmingSingleStepped, AnArmAroundTheTimersEndReachesNoOtherTimer) {
  Timer successor;
  const Step prepare = [&] { timer = timers.after(10s).make_timer(forbidden); };
  const auto replace = once([&] {
    timers.cancel(timer.id());
    successor = timers.after(10s).make_timer(forbidden);
  });
  try_each(prepare, [&] { timer.arm(); }, replace, [&] { EXPECT_EQ(timers.advance(1min), 0U); });
}

}  // namespace
}  // namespace belfry::test
