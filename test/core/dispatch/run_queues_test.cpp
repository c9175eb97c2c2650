#include "dispatch/run_queues.hpp"

#include <cstdint>

#include "support/testing.hpp"

namespace belfry::detail {
namespace {

class Queues : public testing::Test {
 protected:
  void push(Priority priority, std::uint64_t number) {
    ASSERT_TRUE(queues.has_room(priority));
    queues.push(priority, {TimerKey{number}, epoch});
  }
  /// Zero for none.
  std::uint64_t pop() { return static_cast<std::uint64_t>(queues.pop().run.key); }

  RunQueues queues{4};
};

TEST_F(Queues, ShowRunsOnlyOncePublishedAndInOrder) {
  for (std::uint64_t number = 1; number < 20; number += 2) {
    push(Priority::normal, number);
    push(Priority::normal, number + 1);
    EXPECT_EQ(pop(), 0U);
    EXPECT_TRUE(queues.publish(Priority::normal, false));
    EXPECT_FALSE(queues.publish(Priority::normal, false));
    EXPECT_EQ(queues.waiting(), 2U);
    EXPECT_EQ(pop(), number);
    EXPECT_EQ(pop(), number + 1);
  }
}

TEST_F(Queues, GiveNoLowerRunWhileMoreOfAHigherPriorityIsDue) {
  push(Priority::low, 1);
  push(Priority::high, 2);
  queues.publish(Priority::high, true);
  queues.publish(Priority::low, false);
  EXPECT_EQ(pop(), 2U);
  const RunQueues::Popped popped = queues.pop();
  EXPECT_TRUE(!popped.run && popped.wants_refill);
  queues.publish(Priority::high, false);
  EXPECT_EQ(pop(), 1U);
}

TEST_F(Queues, HaveRoomAgainAndAskForARefillWhenHalfEmpty) {
  for (std::uint64_t number = 1; number <= 4; ++number) push(Priority::normal, number);
  queues.publish(Priority::normal, true);
  EXPECT_TRUE(queues.has_room(Priority::high));
  for (int pops = 0; pops < 2; ++pops) {
    EXPECT_FALSE(queues.has_room(Priority::normal));
    EXPECT_FALSE(queues.pop().wants_refill);
  }
  EXPECT_TRUE(queues.has_room(Priority::normal));
  EXPECT_TRUE(queues.pop().wants_refill);
}

}  // namespace
}  // namespace belfry::detail
