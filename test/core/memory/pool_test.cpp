#include "memory/pool.hpp"

#include <cstddef>
#include <cstdint>
#include <new>
#include <set>
#include <utility>

#include "memory/trimmer.hpp"
#include "slot/storage.hpp"
#include "support/testing.hpp"

namespace belfry::detail {
namespace {

class Pools : public testing::Test {
 protected:
  using Indices = std::set<SlotIndex>;

  Indices take(std::size_t count) {
    Indices taken;
    while (count-- > 0) {
      EXPECT_TRUE(taken.insert(pool.take(cache, [](SlotIndex /*first*/) {}).index).second);
    }
    return taken;
  }
  void give(const Indices& indices) {
    for (const SlotIndex index : indices) pool.give(cache, {&pool[index], index});
  }
  [[nodiscard]] std::uint32_t pages() const {
    return (pool.end() - first_index) / elements_per_page;
  }

  /// Counts the elements of the pages that went.
  std::uint32_t trim() {
    pool.flush(cache);
    std::uint32_t count = 0;
    Trimmer(pool).discard([&](std::uint32_t first, std::uint32_t end) {
      count += end - first;
      return 0U;
    });
    return count;
  }

  Slots pool{os::Pages::small};
  Slots::Cache cache;
};

TEST_F(Pools, GrowByAPageOnlyWhenNothingIsFree) {
  const Indices taken = take(320);
  EXPECT_EQ(pages(), 5U);
  give(taken);
  EXPECT_EQ(take(320), taken);
  take(1);
  EXPECT_EQ(pages(), 6U);
}

TEST_F(Pools, AThreadKeepsTwoBatchesUntilItFlushes) {
  give(take(320));
  Slots::Cache other = std::exchange(cache, {});
  take(192);
  EXPECT_EQ(pages(), 5U);
  take(64);
  EXPECT_EQ(pages(), 6U);
  pool.flush(other);
  take(128);
  EXPECT_EQ(pages(), 6U);
}

TEST_F(Pools, ThreadsWithOneTimerEachShareAPage) {
  for (std::uint32_t i = 0; i < elements_per_page / initial_batch; ++i) {
    cache = {};
    take(1);
  }
  EXPECT_EQ(pages(), 1U);
}

// Low and high elements are given back in turn, so every batch that the thread shares is mixed.
TEST_F(Pools, GiveTheLowestSegmentsFirstWhateverTheOrderOfReturn) {
  const Indices low = take(192);  // two whole segments
  const Indices high = take(192);
  for (auto a = low.begin(), b = high.begin(); a != low.end(); ++a, ++b) give({*a, *b});
  pool.flush(cache);
  EXPECT_EQ(take(low.size()), low);
  EXPECT_EQ(take(high.size()), high);
}

TEST_F(Pools, TakeBackTheLowestTrimmedPageBeforeTheyGrow) {
  give(take(320));
  ASSERT_EQ(trim(), 320U);
  EXPECT_EQ(*take(elements_per_page).rbegin(), SlotIndex{first_index + elements_per_page - 1});
  EXPECT_TRUE(pool.trimmed(first_index + elements_per_page));
  take(256);
  EXPECT_EQ(pages(), 5U);
}

TEST_F(Pools, AFailedGrowthChangesNothing) {
  EXPECT_THROW(pool.take(cache, [](SlotIndex /*first*/) { throw std::bad_alloc(); }),
               std::bad_alloc);
  EXPECT_EQ(pages(), 0U);
  EXPECT_EQ(*take(elements_per_page).begin(), SlotIndex{first_index});
}

TEST_F(Pools, TrimTakesOnlyPagesThatAreWhollyFree) {
  Indices taken = take(192);
  const SlotIndex kept{first_index + elements_per_page + 5};
  taken.erase(kept);
  give(taken);
  EXPECT_EQ(trim(), 128U);
  EXPECT_TRUE(pool.trimmed(first_index));
  EXPECT_FALSE(pool.trimmed(static_cast<std::uint32_t>(kept)));
  EXPECT_EQ(trim(), 0U);
  EXPECT_EQ(take(191), taken);
  EXPECT_FALSE(pool.trimmed(first_index));
}

TEST_F(Pools, ATrimmedPageComesBackWithItsGreatestAge) {
  const Indices taken =
      take(std::size_t{600} * elements_per_page);  // several segments, and system calls
  for (const SlotIndex index : taken) {
    const auto number = static_cast<std::uint32_t>(index);
    if (number % elements_per_page == 9) pool[index].restore_age(number / elements_per_page);
  }
  give(taken);
  EXPECT_EQ(trim(), taken.size());
  EXPECT_EQ(take(taken.size()), taken);
  for (const SlotIndex index : taken) {
    ASSERT_EQ(pool[index].age(), static_cast<std::uint32_t>(index) / elements_per_page);
  }
}

TEST_F(Pools, ATrimmerThatDiscardsNothingGivesAllBack) {
  const Indices taken = take(128);
  give(taken);
  pool.flush(cache);
  EXPECT_TRUE(Trimmer(pool).holds_a_page());
  EXPECT_FALSE(pool.trimmed(first_index));
  EXPECT_EQ(take(128), taken);
}

}  // namespace
}  // namespace belfry::detail
