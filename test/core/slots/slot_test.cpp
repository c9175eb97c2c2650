#include "slots/slot.hpp"

#include <cstdint>
#include <unordered_set>

#include "engine/engine.hpp"
#include "support/testing.hpp"

namespace belfry::test {
namespace {

using detail::Generation;
using detail::Slot;
using detail::State;

static_assert(sizeof(Slot) == 64, "a plain one-shot is one cache line, whatever others need");
static_assert(detail::SlotTable::capacity >= 100'000'000, "the built-in limit that is promised");

constexpr detail::Instant some_time{1s};

bool publish(Slot& slot, Generation generation, detail::Traits traits = {}) {
  return slot.publish(generation, some_time, 1s, traits);
}

TEST(Slots, CancelFollowsTheStateTable) {
  struct Row {
    State from;
    CancelResult result;
    State to;
  };
  for (const Row& row : {Row{State::armed(some_time), CancelResult::cancelled, State::dying()},
                         Row{State::ready(some_time), CancelResult::cancelled, State::dying()},
                         Row{State::running(some_time), CancelResult::running, State::cut()},
                         Row{State::last(), CancelResult::running, State::last()},
                         Row{State::cut(), CancelResult::running, State::cut()},
                         Row{State::dying(), CancelResult::gone, State::dying()},
                         Row{State::dead(), CancelResult::gone, State::dead()}}) {
    Slot slot;
    slot.step_alone(row.from);
    EXPECT_EQ(slot.cancel(), row.result);
    EXPECT_TRUE(slot.state() == row.to);
  }
}

TEST(Slots, OnlyALiveTimersOwnGenerationPinsIt) {
  Slot slot;
  EXPECT_FALSE(slot.pin(Generation{0}));
  publish(slot, Generation{5});
  EXPECT_FALSE(slot.pin(Generation{4}));
  EXPECT_TRUE(slot.pin(Generation{5}));
  EXPECT_TRUE(slot.unpin(true).free());
  EXPECT_FALSE(slot.pin(Generation{5}));
}

TEST(Slots, OneCommandAtATimeIsOnItsWayEvenAcrossReuse) {
  Slot slot;
  EXPECT_TRUE(publish(slot, Generation{1}));
  EXPECT_FALSE(slot.mark_queued());
  EXPECT_EQ(slot.seize(Generation{1}), Slot::Seized::yes);
  EXPECT_FALSE(publish(slot, Generation{2}));
  slot.clear_queued();
  EXPECT_TRUE(slot.mark_queued());
}

TEST(Slots, SeizeEndsOnlyABareTimerThatNobodyHolds) {
  Slot slot;
  publish(slot, Generation{1}, detail::Traits{}.completed(1, /*destructor=*/true));
  EXPECT_EQ(slot.seize(Generation{1}), Slot::Seized::no);

  publish(slot, Generation{2});
  slot.clear_queued();
  EXPECT_EQ(slot.seize(Generation{1}), Slot::Seized::no);
  ASSERT_TRUE(slot.pin(Generation{2}));
  EXPECT_EQ(slot.seize(Generation{2}), Slot::Seized::no);
  EXPECT_FALSE(slot.unpin(false).free());

  EXPECT_EQ(slot.seize(Generation{2}), Slot::Seized::must_send);
  EXPECT_TRUE(slot.control().free() && slot.state() == State::dead());
  EXPECT_EQ(slot.seize(Generation{2}), Slot::Seized::no);
}

class AgingTimers : public VirtualTimers {
 public:
  /// Leaves each free slot two generations, as 68 billion timers in it would.
  void wear_out_slots() {
    engine()->slots().for_each([](detail::SlotIndex /*index*/, Slot& slot) {
      const Generation old{static_cast<std::uint64_t>(Generation::last) - 2};
      publish(slot, old);
      ASSERT_EQ(slot.seize(old), Slot::Seized::yes);
      slot.clear_queued();
    });
  }
};

TEST(Slots, NoIdComesBackWhenTheGenerationsRunOut) {
  AgingTimers timers;
  std::unordered_set<TimerId> old{timers.post(nothing)};
  timers.advance(0s);
  timers.wear_out_slots();
  for (int i = 0; i < 200; ++i) {
    const TimerId id = timers.run_after(1s, nothing);
    ASSERT_EQ(timers.remaining(id), 1s);
    for (const TimerId stale : old) {
      ASSERT_EQ(timers.cancel(stale), CancelResult::gone);
      ASSERT_FALSE(timers.reset(stale, 1h));
    }
    ASSERT_EQ(timers.advance(1s), 1U);
    old.insert(id);
  }
}

}  // namespace
}  // namespace belfry::test
