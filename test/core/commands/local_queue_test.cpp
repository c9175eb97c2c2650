#include "commands/local_queue.hpp"

#include <array>
#include <cstdint>
#include <vector>

#include "support/testing.hpp"

namespace belfry::detail {
namespace {

class LocalQueues : public testing::Test {
 protected:
  using Numbers = std::vector<std::uint32_t>;

  LocalQueues() { queue.drive(&first); }

  Numbers take() {
    std::array<SlotIndex, steps_per_batch> batch{};
    Numbers taken;
    for (const SlotIndex slot : queue.take(batch))
      taken.push_back(static_cast<std::uint32_t>(slot));
    return taken;
  }

  LocalQueue queue;
  LocalQueue::Permit first;
  LocalQueue::Permit second;
};

TEST_F(LocalQueues, GiveNeighboursForOneSlotAsOne) {
  for (const std::uint32_t number : {1U, 1U, 2U, 1U})
    EXPECT_TRUE(queue.push(first, SlotIndex{number}));
  EXPECT_EQ(take(), (Numbers{1, 2, 1}));
  EXPECT_TRUE(queue.empty());
}

TEST_F(LocalQueues, HoldOneBatch) {
  for (std::uint32_t i = 1; i <= steps_per_batch; ++i) ASSERT_TRUE(queue.push(first, SlotIndex{i}));
  EXPECT_FALSE(queue.push(first, SlotIndex{1}));
  EXPECT_EQ(take().size(), steps_per_batch);
  EXPECT_TRUE(queue.push(first, SlotIndex{1}));
}

TEST_F(LocalQueues, CloseForGoodWhenASecondThreadDrivesButLoseNothing) {
  EXPECT_FALSE(queue.push(second, SlotIndex{2}));
  EXPECT_TRUE(queue.push(first, SlotIndex{1}));
  queue.drive(&second);
  queue.drive(&first);
  EXPECT_FALSE(queue.push(first, SlotIndex{2}) || queue.push(second, SlotIndex{2}));
  EXPECT_EQ(take(), Numbers{1});
}

TEST_F(LocalQueues, GoToTheNextDriverOnceTheFirstHasExited) {
  EXPECT_TRUE(queue.push(first, SlotIndex{1}));
  queue.give_back(first);
  queue.drive(&second);
  EXPECT_TRUE(queue.push(second, SlotIndex{2}));
  EXPECT_EQ(take(), (Numbers{1, 2}));
}

}  // namespace
}  // namespace belfry::detail
