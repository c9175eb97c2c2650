// The table at the top of slot/state.hpp, row by row.

#include "slot/state.hpp"

#include <array>
#include <cstdint>

#include "support/testing.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

class States : public testing::Test {
 protected:
  static constexpr Generation generation{5};
  static constexpr ThreadId thread{7};
  static constexpr NextRun soon{ClockKind::boot, Instant{1s}, Origin::interval};
  static constexpr NextRun later{ClockKind::boot, Instant{2s}, Origin::schedule};

  const State free = State{generation}.with(IntervalCell::second);
  const State idle = free.published_idle(ClockKind::boot);
  const State armed = free.published(soon);
  const State due = armed.expired().with(Flag::task | Flag::registered);
  const State repeating = due.started(soon.deadline).with(Flag::registered);
  const State once = due.started_once();
  const State cut = repeating.disarmed();
  const State last = due.started_last(thread);
  const State ending = armed.ending(thread);

  const std::array<State, 3> pending{idle, armed, due};
  const std::array<State, 3> in_a_run{repeating, once, cut};

  /// The state has this phase and just these flags, and has kept what is fixed for the timer.
  static void expect(State state, Phase phase, Flag flags = Flag::none) {
    EXPECT_EQ(state.phase(), phase);
    for (auto bit = static_cast<std::uint32_t>(Flag::ahead);
         bit <= static_cast<std::uint32_t>(Flag::ran); bit *= 2) {
      EXPECT_EQ(state.has(Flag{bit}), (static_cast<std::uint32_t>(flags) & bit) != 0) << bit;
    }
    EXPECT_EQ(state.generation(), generation);
    EXPECT_EQ(state.interval_cell(), IntervalCell::second);
  }
  static void expect_run(State state, NextRun run) {
    EXPECT_EQ(state.deadline(), run.deadline);
    EXPECT_EQ(state.origin(), run.origin);
    EXPECT_EQ(state.clock(), run.clock);
  }
};

TEST_F(States, StartArmedOrIdleInVersionZero) {
  expect(armed, Phase::armed, Flag::ahead);
  expect_run(armed, soon);
  expect(idle, Phase::idle);
  EXPECT_EQ(armed.version(), Version{});
}

TEST_F(States, AreLivePendingAndWaitingByTheirPhase) {
  for (const State state : pending) {
    EXPECT_TRUE(state.live() && state.pending());
    EXPECT_EQ(state.is_armed(), state == armed);
  }
  for (const State state : {repeating, once, cut, last})
    EXPECT_TRUE(state.live() && !state.pending() && !state.is_armed());
  for (const State state : {free, ending}) EXPECT_FALSE(state.live() || state.pending());
}

TEST_F(States, AnExpiryAndARecallKeepTheDeadline) {
  expect(armed.with(Flag::registered).expired(), Phase::due, Flag::ahead);
  expect_run(due, soon);
  expect(due.recalled(), Phase::armed, Flag::ahead);
  expect_run(due.recalled(), soon);
  EXPECT_NE(due.recalled().version(), armed.version());
}

TEST_F(States, AStartSaysWhatFollowsTheRun) {
  for (const State state : {armed, due}) {
    expect(state.started(later.deadline), Phase::running, Flag::ran | Flag::ahead);
    expect_run(state.started(later.deadline), later);
    expect(state.started_once(), Phase::running, Flag::ran);
    expect(state.started_last(thread), Phase::running, Flag::last);
    EXPECT_EQ(state.started_last(thread).thread(), thread);
  }
}

TEST_F(States, AFinishLeavesArmedOnlyWhatHasARunAhead) {
  expect(repeating.finished(), Phase::armed, Flag::ran | Flag::ahead | Flag::registered);
  expect_run(repeating.finished(), {soon.clock, soon.deadline, Origin::schedule});
  expect(once.finished(), Phase::idle, Flag::ran);
  expect(cut.finished(), Phase::idle, Flag::ran);
}

TEST_F(States, AMoveClearsWhatBelongedToTheOldDeadline) {
  for (const State state : pending) {
    expect(state.moved(later), Phase::armed, Flag::ahead);
    expect_run(state.moved(later), later);
    EXPECT_NE(state.moved(soon).version(), state.version());
  }
}

TEST_F(States, AMoveDuringARunTakesEffectAtTheFinish) {
  for (const State state : in_a_run) {
    expect(state.moved(later), Phase::running, Flag::ran | Flag::ahead);
    expect(state.moved(later).finished(), Phase::armed, Flag::ran | Flag::ahead);
    expect_run(state.moved(later).finished(), later);
  }
}

TEST_F(States, OnlyAMoveOnTheSameClockIsAPostponement) {
  const State registered = armed.with(Flag::registered);
  const NextRun elsewhere{ClockKind::wall, later.deadline};
  EXPECT_TRUE(registered.may_postpone_to(later));
  EXPECT_FALSE(registered.may_postpone_to(elsewhere));
  expect_run(registered.moved(elsewhere), elsewhere);
}

TEST_F(States, APromiseEndsWithItsRunOrAMove) {
  const State promised = repeating.with(Flag::promised);
  EXPECT_FALSE(promised.finished().has(Flag::promised));
  EXPECT_FALSE(promised.moved(later).has(Flag::promised));
}

TEST_F(States, ADisarmLeavesNoRunAhead) {
  for (const State state : pending) expect(state.disarmed(), Phase::idle);
  for (const State state : in_a_run)
    expect(state.disarmed(), Phase::running, Flag::ran | Flag::disarmed);
}

TEST_F(States, ACancelEndsATimerOrMakesItsRunTheLast) {
  for (const State state : pending) {
    expect(state.ending(thread), Phase::ending);
    EXPECT_EQ(state.ending(thread).thread(), thread);
  }
  for (const State state : in_a_run) {
    expect(state.made_last(), Phase::running, Flag::ran | Flag::last);
  }
}

TEST_F(States, APinOutlastsWhatOtherThreadsDo) {
  const State pinned = due.with(Flag::pinned);
  for (const State state :
       {pinned.moved(later), pinned.disarmed(), pinned.started(later.deadline).finished(),
        pinned.started_once().finished(), pinned.started_last(thread), pinned.ending(thread)}) {
    EXPECT_TRUE(state.has(Flag::pinned));
  }
}

TEST_F(States, AFreedSlotKeepsNothingButTheNextGeneration) {
  for (const State state : {ending, last, repeating.moved(later).ending(thread)})
    EXPECT_EQ(state.freed(), State{Generation{6}});
  const TimerKey key = ending.key(SlotIndex{99});
  EXPECT_EQ(index_of(key), SlotIndex{99});
  EXPECT_TRUE(ending.is_of(key));
  EXPECT_FALSE(ending.freed().is_of(key));
}

TEST_F(States, ARunIsOpenEndedIfItsEndDecidesTheNextDeadline) {
  EXPECT_TRUE(due.started(State::after_this_run).open_ended());
  EXPECT_TRUE(repeating.with(Flag::or_sooner).open_ended());
  EXPECT_FALSE(repeating.open_ended());
  EXPECT_FALSE(due.open_ended());
}

TEST_F(States, AVersionComesRoundWithoutTouchingTheGeneration) {
  const State second = armed.moved(soon);
  int moves = 1;
  for (State state = second.moved(soon); state != second; state = state.moved(soon), ++moves) {
    ASSERT_TRUE(state.has(Flag::version_changed));
    ASSERT_EQ(state.generation(), generation);
  }
  EXPECT_EQ(moves, 8192);
}

TEST_F(States, AReadyRunMatchesOnlyForItsOwnDueRun) {
  const ReadyRun claim{due.key(SlotIndex{99}), soon.deadline, soon.clock};
  EXPECT_TRUE(claim.matches(due));
  for (const State state : {armed, repeating, due.moved(later).expired(),
                            due.moved({ClockKind::steady, soon.deadline}).expired(),
                            ending.freed().published(soon).expired()}) {
    EXPECT_FALSE(claim.matches(state));
  }
}

}  // namespace
}  // namespace belfry::detail
