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

  LocalQueues() { ring.drive(&first); }

  Numbers take() {
    std::array<SlotIndex, slice> batch{};
    Numbers taken;
    for (const SlotIndex slot : ring.take(batch)) taken.push_back(static_cast<std::uint32_t>(slot));
    return taken;
  }

  LocalQueue ring;
  LocalQueue::Permit first;
  LocalQueue::Permit second;
};

TEST_F(LocalQueues, GiveNeighboursForOneSlotAsOne) {
  for (const std::uint32_t number : {1U, 1U, 2U, 1U})
    EXPECT_TRUE(ring.push(first, SlotIndex{number}));
  EXPECT_EQ(take(), (Numbers{1, 2, 1}));
  EXPECT_TRUE(ring.empty());
}

TEST_F(LocalQueues, HoldOneSlice) {
  for (std::uint32_t i = 1; i <= slice; ++i) ASSERT_TRUE(ring.push(first, SlotIndex{i}));
  EXPECT_FALSE(ring.push(first, SlotIndex{1}));
  EXPECT_EQ(take().size(), slice);
  EXPECT_TRUE(ring.push(first, SlotIndex{1}));
}

TEST_F(LocalQueues, CloseForGoodWhenASecondThreadDrivesButLoseNothing) {
  EXPECT_FALSE(ring.push(second, SlotIndex{2}));
  EXPECT_TRUE(ring.push(first, SlotIndex{1}));
  ring.drive(&second);
  ring.drive(&first);
  EXPECT_FALSE(ring.push(first, SlotIndex{2}) || ring.push(second, SlotIndex{2}));
  EXPECT_EQ(take(), Numbers{1});
}

TEST_F(LocalQueues, GoToTheNextDriverOnceTheFirstHasExited) {
  EXPECT_TRUE(ring.push(first, SlotIndex{1}));
  ring.give_back(first);
  ring.drive(&second);
  EXPECT_TRUE(ring.push(second, SlotIndex{2}));
  EXPECT_EQ(take(), (Numbers{1, 2}));
}

}  // namespace
}  // namespace belfry::detail
