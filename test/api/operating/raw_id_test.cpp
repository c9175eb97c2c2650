#include <cstdint>
#include <random>
#include <unordered_set>
#include <utility>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

static_assert(noexcept(TimerId().raw()));
static_assert(noexcept(std::declval<const Scheduler&>().id_from(0)));

using RawIds = OnEachDriver;
BELFRY_ON_EACH_DRIVER(RawIds);

TEST_P(RawIds, ZeroIsTheEmptyId) {
  EXPECT_EQ(TimerId().raw(), 0U);
  EXPECT_EQ(timers().id_from(0), TimerId());
  EXPECT_FALSE(timers().id_from(0));
}

TEST_P(RawIds, AreUniqueAndLeadBackToTheirOwnTimerOnly) {
  std::unordered_set<std::uint64_t> seen{0};
  for (int i = 0; i < 5000; ++i) {
    const TimerId id = timers().run_after(1h, forbidden);
    ASSERT_TRUE(seen.insert(id.raw()).second);
    ASSERT_EQ(timers().id_from(id.raw()), id);
    ASSERT_EQ(timers().cancel(timers().id_from(id.raw())), CancelResult::cancelled);
    if (i % 500 == 0) driver->run_for(0s);
  }
  for (int i = 0; i < 1000; ++i) timers().run_after(1h, forbidden);
  for (const std::uint64_t raw : seen) {
    ASSERT_EQ(timers().cancel(timers().id_from(raw)), CancelResult::gone);
  }
}

void use_every_call(Scheduler& timers, std::uint64_t raw) {
  const TimerId id = timers.id_from(raw);
  EXPECT_FALSE(timers.remaining(id)) << raw;
  EXPECT_FALSE(timers.reset(id, 0s)) << raw;
  EXPECT_FALSE(timers.refresh(id)) << raw;
  EXPECT_FALSE(timers.set_interval(id, 1s)) << raw;
  EXPECT_EQ(timers.cancel(id), CancelResult::gone) << raw;
  EXPECT_EQ(timers.cancel_and_wait(id), CancelResult::gone) << raw;
}

TEST_P(RawIds, AnyNumberIsSafeAndWithNoTimerNamesNone) {
  use_every_call(timers(), 1);
  const TimerId id = timers().run_every(1h, forbidden);
  timers().cancel(id);
  std::mt19937_64 random(1);
  for (unsigned shift = 0; shift < 64; ++shift) {
    use_every_call(timers(), ~std::uint64_t{0} >> shift);
    for (std::uint64_t near = 0; near < 70; ++near) {
      use_every_call(timers(), near << shift);
      use_every_call(timers(), id.raw() + (near << shift));
      use_every_call(timers(), random() >> shift);
    }
  }
  timers().post(counted());
  await_runs(1);
  EXPECT_TRUE(counts_add_up(timers()));
}

}  // namespace
}  // namespace belfry::test
