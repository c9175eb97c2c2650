#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <type_traits>
#include <unordered_set>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

static_assert(std::is_trivially_copyable_v<TimerId> && sizeof(TimerId) <= 16);
static_assert(!std::is_convertible_v<TimerId, bool> && !TimerId{});

void expect_to_name_no_timer(Scheduler& timers, TimerId id) {
  EXPECT_EQ(timers.cancel(id), CancelResult::gone);
  EXPECT_EQ(timers.cancel_and_wait(id), CancelResult::gone);
  EXPECT_FALSE(timers.reset(id, 1h));
  EXPECT_FALSE(timers.reset(id, timers.now() + 1h));
  EXPECT_FALSE(timers.refresh(id));
  EXPECT_FALSE(timers.set_interval(id, 1h));
  EXPECT_FALSE(timers.remaining(id));
}

using Ids = OnVirtualTime;

TEST_F(Ids, AreDistinctAndHashApart) {
  VirtualTimers other;
  std::unordered_set<TimerId> ids;
  std::set<std::size_t> hashes;
  for (int i = 0; i < 1000; ++i) {
    VirtualTimers& owner = i % 2 == 0 ? timers : other;
    const TimerId id = owner.post(nothing);
    if (i % 3 == 0) owner.cancel(id);
    ASSERT_TRUE(id);
    ids.insert(id);
    hashes.insert(std::hash<TimerId>{}(id));
  }
  EXPECT_EQ(ids.size(), 1000U);
  EXPECT_GT(hashes.size(), 990U);
}

TEST_P(EveryDriver, AnEmptyIdNamesNoTimer) {
  const auto made = make_driver();
  Driver& driver = *made;
  expect_to_name_no_timer(driver.timers(), TimerId{});
  driver.timers().run_after(1h, forbidden);
  expect_to_name_no_timer(driver.timers(), TimerId{});
  EXPECT_EQ(driver.timers().size(), 1U);
}

TEST_F(Ids, AnOldIdNeverTouchesTheTimerThatReusesItsSlot) {
  const TimerId old = timers.post(nothing);
  timers.advance(0s);
  for (int i = 0; i < 1000; ++i) {
    timers.run_after(1s, record());
    expect_to_name_no_timer(timers, old);
    ASSERT_EQ(timers.advance(1s), 1U);
  }
}

TEST_F(Ids, AnotherSchedulersIdNamesNoTimer) {
  VirtualTimers other;
  const TimerId foreign = other.run_after(1s, nothing);
  timers.run_after(1s, record());
  expect_to_name_no_timer(timers, foreign);
  EXPECT_EQ(timers.advance(1s), 1U);
  EXPECT_EQ(other.advance(1s), 1U);
}

TEST_F(Ids, AnIdIsNotInheritedWithADeadSchedulersAddress) {
  std::optional<VirtualTimers> reborn(std::in_place);
  const TimerId orphan = reborn->run_after(1s, forbidden);
  reborn.emplace();
  reborn->run_after(1s, nothing);
  expect_to_name_no_timer(*reborn, orphan);
  EXPECT_EQ(reborn->advance(1s), 1U);
}

}  // namespace
}  // namespace belfry::test
