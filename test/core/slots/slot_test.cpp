#include "slots/slot.hpp"

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <unordered_set>

#include "engine/engine.hpp"
#include "support/testing.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

static_assert(sizeof(Slot) == 64, "a plain one-shot is one cache line, whatever others need");
static_assert(sizeof(Node) == 28, "and a node");
static_assert(sizeof(Block) == 96, "a period, a guard, an executor and a label add this much");
static_assert(pool_capacity >= 100'000'000, "the built-in limit that is promised");

constexpr Instant some_time{1s};
constexpr NextRun other_run{Instant{2s}};
constexpr ThreadId some_thread{7};
constexpr PackedInterval some_interval = *PackedInterval::of(3s);
constexpr Traits plain{ClockKind::steady, Priority::normal};

/// True if a command had to be sent.
bool publish(Slot& slot, Traits traits = plain, Phase phase = Phase::armed) {
  const bool must_send = slot.publish({phase, {some_time}, some_interval}, traits, 0);
  EXPECT_EQ(slot.control().pinned(), must_send) << "the sender of a command holds a pin";
  return must_send && slot.unpin(false).live();
}

State cancel_from(Slot& slot, Phase phase) {
  EXPECT_NE(slot.cancel(some_thread), CancelResult::gone);
  if (phase == Phase::dead) slot.bury();
  return slot.state();
}

/// Takes a fresh slot to a phase by the table's own steps.
State bring(Slot& slot, Phase phase) {
  const bool coarse = phase == Phase::unstamped || phase == Phase::stamping;
  publish(slot, plain,
          coarse                 ? Phase::unstamped
          : phase == Phase::idle ? Phase::idle
                                 : Phase::armed);
  if (phase <= Phase::dying) return cancel_from(slot, phase);
  for (State seen; (seen = slot.state()).phase() != phase;) {
    if (seen.is(Phase::running) && phase == Phase::running_cancelled)
      return cancel_from(slot, phase);
    EXPECT_TRUE(seen.is(Phase::unstamped)      ? slot.begin_stamp(seen)
                : seen.is(Phase::armed)        ? slot.expire(seen)
                : seen.is(Phase::running)      ? slot.disarm(seen)
                : phase == Phase::running_once ? slot.start_once(seen)
                : phase == Phase::running_last ? slot.start_last(seen, some_thread)
                                               : slot.start(seen, {some_time}));
  }
  return slot.state();
}

enum class Versioning : bool { stays, changes };
using Step = std::function<bool(Slot&, State&)>;

/// A row of the table. From a state that has passed, the step must fail and say what it found.
void expect_row(const Step& step, std::initializer_list<Phase> from, Phase to, Versioning version) {
  for (const Phase phase : from) {
    SCOPED_TRACE(static_cast<int>(phase));
    Slot slot;
    const State before = bring(slot, phase);
    State seen{phase, {before.deadline()}, before.interval(), before.next_version()};
    EXPECT_FALSE(step(slot, seen));
    ASSERT_TRUE(seen == before && slot.state() == before);
    EXPECT_TRUE(step(slot, seen));
    EXPECT_EQ(slot.state().phase(), to);
    EXPECT_EQ(slot.state().interval().value(), 3s);
    EXPECT_EQ(slot.state().version() != before.version(), version == Versioning::changes);
  }
}

TEST(Slots, TheTimerThreadsStepsFollowTheTable) {
  const Step stamp = [](Slot& slot, State& seen) { return slot.stamp(seen, Instant{5s}); };
  expect_row(&Slot::begin_stamp, {Phase::unstamped}, Phase::stamping, Versioning::stays);
  expect_row(stamp, {Phase::stamping}, Phase::armed, Versioning::stays);
  expect_row(&Slot::expire, {Phase::armed}, Phase::ready, Versioning::stays);
  expect_row(&Slot::recall, {Phase::ready}, Phase::armed, Versioning::changes);
}

TEST(Slots, TheRunnersStepsFollowTheTable) {
  const Step start = [](Slot& slot, State& seen) { return slot.start(seen, other_run); };
  const Step last = [](Slot& slot, State& seen) { return slot.start_last(seen, some_thread); };
  const Step drop = [](Slot& slot, State& seen) { return slot.drop(seen, some_thread); };
  const Step finish = [](Slot& slot, State& seen) { return slot.finish(seen); };
  expect_row(start, {Phase::ready}, Phase::running, Versioning::changes);
  expect_row(&Slot::start_once, {Phase::ready}, Phase::running_once, Versioning::stays);
  expect_row(last, {Phase::ready}, Phase::running_last, Versioning::stays);
  expect_row(drop, {Phase::ready}, Phase::dying, Versioning::stays);
  expect_row(&Slot::make_last, {Phase::running}, Phase::running_last, Versioning::stays);
  expect_row(finish, {Phase::running}, Phase::armed, Versioning::stays);
  expect_row(finish, {Phase::running_once, Phase::running_disarmed}, Phase::idle,
             Versioning::stays);
  for (const Phase phase : {Phase::running_last, Phase::running_cancelled}) {
    Slot slot;
    slot.finish_last(bring(slot, phase), some_thread);
    EXPECT_TRUE(slot.state().is(Phase::dying) && slot.state().thread() == some_thread);
  }
}

TEST(Slots, MovesArmsAndDisarmsFollowTheTable) {
  const auto pending = {Phase::unstamped, Phase::stamping, Phase::armed, Phase::ready};
  const auto in_a_run = {Phase::running, Phase::running_once, Phase::running_disarmed};
  const Step move = [](Slot& slot, State& seen) {
    return slot.move(seen, {some_time}, some_interval);
  };
  const Step arm = [](Slot& slot, State& seen) { return slot.arm(seen, {some_time}); };
  const Step arm_coarse = [](Slot& slot, State& seen) { return slot.arm_unstamped(seen, 1s); };
  expect_row(move, pending, Phase::armed, Versioning::changes);
  expect_row(move, {Phase::running}, Phase::running, Versioning::changes);
  expect_row(arm, pending, Phase::armed, Versioning::changes);
  expect_row(arm, {Phase::idle}, Phase::armed, Versioning::changes);
  expect_row(arm, in_a_run, Phase::running, Versioning::changes);
  expect_row(arm_coarse, {Phase::idle, Phase::unstamped, Phase::stamping}, Phase::unstamped,
             Versioning::changes);
  expect_row(&Slot::disarm, pending, Phase::idle, Versioning::changes);
  expect_row(&Slot::disarm, in_a_run, Phase::running_disarmed, Versioning::changes);
}

TEST(Slots, CancelFollowsTheTable) {
  const auto expect = [](std::initializer_list<Phase> from, CancelResult result, Phase to) {
    for (const Phase phase : from) {
      Slot slot;
      bring(slot, phase);
      EXPECT_EQ(slot.cancel(some_thread), result) << static_cast<int>(phase);
      EXPECT_EQ(slot.state().phase(), to);
    }
  };
  expect({Phase::idle, Phase::unstamped, Phase::stamping, Phase::armed, Phase::ready},
         CancelResult::cancelled, Phase::dying);
  expect({Phase::running, Phase::running_once, Phase::running_disarmed, Phase::running_cancelled},
         CancelResult::running, Phase::running_cancelled);
  expect({Phase::running_last}, CancelResult::running, Phase::running_last);
  expect({Phase::dying}, CancelResult::gone, Phase::dying);
  expect({Phase::dead}, CancelResult::gone, Phase::dead);
}

TEST(Slots, AStampCountsTheDelayFromItsReading) {
  Slot slot;
  State seen = bring(slot, Phase::stamping);
  ASSERT_TRUE(slot.stamp(seen, Instant{5s}));
  EXPECT_EQ(slot.state().deadline(), Instant{6s});
}

TEST(Slots, AnOvertakenStampFailsEvenIfTheVersionHasComeRound) {
  Slot slot;
  State stalled = bring(slot, Phase::stamping);
  ASSERT_TRUE(slot.arm_unstamped(stalled, stalled.delay()));  // the first version never comes back
  stalled = slot.state();
  ASSERT_TRUE(slot.begin_stamp(stalled));
  stalled = slot.state();
  do {
    State seen = slot.state();
    ASSERT_TRUE(slot.arm_unstamped(seen, seen.delay()));
  } while (slot.state().version() != stalled.version());
  EXPECT_FALSE(slot.stamp(stalled, Instant{5s}));
}

TEST(Slots, OnlyTheFirstDeadlineHasVersionZero) {
  Slot slot;
  for (State seen = bring(slot, Phase::armed); seen.deadline() < Instant{10'000s};) {
    ASSERT_TRUE(slot.move(seen, {seen.deadline() + 1s}, seen.interval()));
    seen = slot.state();
    ASSERT_NE(seen.version(), Version{});
  }
}

TEST(Slots, OnlyALiveTimersOwnGenerationPinsIt) {
  Slot slot;
  EXPECT_FALSE(slot.pin(Generation{0}));
  slot.restore_age(4);
  publish(slot);
  EXPECT_FALSE(slot.pin(Generation{4}));
  EXPECT_TRUE(slot.pin(Generation{5}));
  EXPECT_TRUE(slot.unpin(true).free());
  EXPECT_FALSE(slot.pin(Generation{5}));
}

TEST(Slots, AnEndedTimerCanBeWaitedForWhileItIsHeld) {
  Slot slot;
  publish(slot);
  ASSERT_TRUE(slot.pin(std::nullopt) && slot.pin(std::nullopt));
  EXPECT_FALSE(slot.unpin(true).free());
  EXPECT_FALSE(slot.pin(Generation{1}));
  EXPECT_TRUE(slot.pin_to_wait(Generation{1}));
  slot.mark_waiter();
  EXPECT_TRUE(slot.unpin(false).has_waiter());
  EXPECT_TRUE(slot.unpin(false).free());
  EXPECT_FALSE(slot.pin_to_wait(Generation{1}));
}

TEST(Slots, OneCommandOfEachPriorityIsOnItsWayEvenAcrossReuse) {
  Slot slot;
  EXPECT_TRUE(publish(slot));
  EXPECT_FALSE(slot.mark_queued(Priority::normal));
  EXPECT_FALSE(slot.try_cancel_fast(Generation{1}, some_thread).value().must_send);
  EXPECT_FALSE(publish(slot));
  EXPECT_FALSE(slot.try_cancel_fast(Generation{2}, some_thread).value().must_send);
  EXPECT_TRUE(publish(slot, {ClockKind::steady, Priority::high}));
  slot.clear_queued(Priority::normal);
  EXPECT_FALSE(slot.mark_queued(Priority::high));
  EXPECT_TRUE(slot.mark_queued(Priority::normal));
}

TEST(Slots, AFastCancelEndsOnlyATimerThatNobodyHolds) {
  Slot slot;
  publish(slot);
  slot.clear_queued(Priority::normal);
  EXPECT_FALSE(slot.try_cancel_fast(Generation{0}, some_thread));
  ASSERT_TRUE(slot.pin(Generation{1}));
  EXPECT_FALSE(slot.try_cancel_fast(Generation{1}, some_thread));
  EXPECT_FALSE(slot.unpin(false).free());

  EXPECT_TRUE(slot.try_cancel_fast(Generation{1}, some_thread).value().must_send);
  EXPECT_TRUE(slot.control().free() && slot.state().is(Phase::dead));
  EXPECT_FALSE(slot.try_cancel_fast(Generation{1}, some_thread));
}

TEST(Slots, AFastCancelKeepsAPinWhileThereIsSomethingToDestroy) {
  Slot slot;
  publish(slot, plain.with(Flag::needs_cleanup));
  ASSERT_TRUE(slot.try_cancel_fast(Generation{1}, some_thread));
  EXPECT_TRUE(slot.control().pinned() && !slot.control().live());
  EXPECT_TRUE(slot.state().is(Phase::dying) && slot.state().thread() == some_thread);
}

class AgingTimers : public VirtualTimers {
 public:
  /// Leaves each free slot two generations, as 68 billion timers in it would.
  void wear_out_slots() {
    engine()->storage.for_each_slot([](SlotIndex /*index*/, Slot& slot) {
      slot.restore_age(static_cast<std::uint64_t>(Generation::last) - 2);
      return true;
    });
  }
};

void expect_fresh_ids(bool trimming) {
  AgingTimers timers;
  std::unordered_set<TimerId> old{timers.post(test::nothing)};
  timers.advance(0s);
  timers.wear_out_slots();
  for (int i = 0; i < 200; ++i) {
    if (trimming) timers.trim();
    const TimerId id = timers.run_after(1s, test::nothing);
    ASSERT_EQ(timers.remaining(id), 1s);
    for (const TimerId stale : old) {
      ASSERT_EQ(timers.cancel(stale), CancelResult::gone);
      ASSERT_FALSE(timers.reset(stale, 1h));
    }
    ASSERT_TRUE(i % 2 == 0 ? timers.advance(1s) == 1
                           : timers.cancel(id) == CancelResult::cancelled);
    old.insert(id);
  }
}

TEST(Slots, NoIdComesBackWhenTheGenerationsRunOut) { expect_fresh_ids(false); }
TEST(Slots, NoIdComesBackWhenTheGenerationsRunOutBetweenTrims) { expect_fresh_ids(true); }

}  // namespace
}  // namespace belfry::detail
