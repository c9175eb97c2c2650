#include "slot/slot.hpp"

#include <cstdint>
#include <unordered_set>

#include "engine/engine.hpp"
#include "support/testing.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

static_assert(sizeof(Slot) == 64, "a plain one-shot is one cache line, whatever others need");
static_assert(sizeof(Slot) + sizeof(Node) <= 92, "a pending one-shot has a slot and a node");
static_assert(sizeof(Slot) + sizeof(Node) + sizeof(RepeatState) <= 128,
              "a repeating timer has a log");
static_assert(sizeof(Block) == 96, "a guard, an executor, a group and a label add this much");
static_assert(pool_capacity >= 100'000'000, "the built-in limit that is promised");

TEST(SlotChanges, SucceedOnlyFromTheVeryStateThatTheSlotHas) {
  Slot slot;
  const State armed = slot.state().published({ClockKind::steady, Instant{1s}});
  slot.publish(armed, {});
  for (const State other :
       {State{}.published({ClockKind::steady, Instant{2s}}), armed.with_next_version(),
        armed.with(Flag::registered), armed.freed().published({ClockKind::steady, Instant{1s}})}) {
    EXPECT_FALSE(slot.try_transition(other, other.expired()));
    EXPECT_EQ(slot.state(), armed);
  }
  EXPECT_TRUE(slot.try_transition(armed, armed.expired()));
  EXPECT_EQ(slot.state(), armed.expired());
}

TEST(SlotCommands, CountFromTheEndOfTheSendUntilTheyAreRead) {
  Slot slot;
  slot.send_command(QueueClass::most, [&] { EXPECT_TRUE(slot.waiting_commands().empty()); });
  EXPECT_EQ(slot.waiting_commands(), QueueClasses::of(QueueClass::most));
  slot.clear_command(QueueClass::most);
  EXPECT_TRUE(slot.waiting_commands().empty());
}

TEST(SlotCommands, DoNotCountIfTheyWereReadBeforeTheSendEnded) {
  Slot slot;
  slot.send_command(QueueClass::most, [&] { slot.clear_command(QueueClass::most); });
  EXPECT_TRUE(slot.waiting_commands().empty());
}

TEST(SlotCommands, AreNotedAndClearedForEachQueueClassByItself) {
  Slot slot;
  slot.send_command(QueueClass::least, [] {});
  EXPECT_FALSE(slot.waiting_commands().has_at_least(QueueClass::most));
  slot.send_command(QueueClass::most, [] {});
  EXPECT_TRUE(slot.waiting_commands().has_at_least(QueueClass::most));
  slot.clear_command(QueueClass::most);
  EXPECT_EQ(slot.waiting_commands(), QueueClasses::of(QueueClass::least));
}

TEST(SlotCommands, AreSentWithNoNoteBesideASenderThatHasNotFinished) {
  Slot slot;
  bool sent = false;
  slot.send_command(queue_class_of(Priority::low), [&] {
    slot.send_command(QueueClass::most, [&] { sent = true; });
    EXPECT_TRUE(slot.waiting_commands().empty());
  });
  EXPECT_TRUE(sent);
  EXPECT_EQ(slot.waiting_commands(), QueueClasses::of(queue_class_of(Priority::low)));
}

class AgingTimers : public VirtualTimers {
 public:
  /// Leaves each free slot two generations, as 68 billion timers in it would.
  void wear_out_slots() {
    engine()->storage.for_each_slot([](SlotIndex /*index*/, Slot& slot) {
      slot.restore_age((std::uint64_t{1} << (64 - generation_shift)) - 2);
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

TEST(Generations, NoIdComesBackWhenTheyRunOut) { expect_fresh_ids(false); }
TEST(Generations, NoIdComesBackWhenTheyRunOutBetweenTrims) { expect_fresh_ids(true); }

}  // namespace
}  // namespace belfry::detail
