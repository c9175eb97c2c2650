#include <memory>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using Guard = OnVirtualTime;

TEST_F(Guard, OnceExpiredEndsTheTimerUnrunAtItsNextDeadline) {
  Count deaths = 0;
  auto owner = std::make_shared<int>();
  timers.every(10s).guard(owner).run([this, mortal = Mortal(deaths)] { record()(); });
  timers.advance(15s);
  EXPECT_EQ(owner.use_count(), 1);
  owner.reset();
  EXPECT_EQ(timers.advance(4s), 0U);
  EXPECT_EQ(timers.size(), 1U);
  EXPECT_EQ(timers.advance(1s), 0U);
  EXPECT_EQ(timers.size(), 0U);
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(runs, Times{10s});
}

TEST_F(Guard, ThatExpiredBeforeTheAddIsNoError) {
  const std::weak_ptr<int> expired = std::make_shared<int>();
  EXPECT_TRUE(timers.after(1s).guard(expired).run(forbidden));
  timers.advance(1s);
  EXPECT_EQ(timers.size(), 0U);
}

TEST_F(Guard, GoesByOwnershipAndNotByThePointer) {
  const auto owner = std::make_shared<int>();
  const std::shared_ptr<const void> points_nowhere(owner, nullptr);
  timers.after(1s).guard(points_nowhere).run(record());
  EXPECT_EQ(timers.advance(1s), 1U);
}

TEST_P(EveryDriver, AGuardIsHeldDuringTheRun) {
  Count deaths = 0;
  auto owner = std::make_shared<Mortal>(deaths);
  const auto made = make_driver();
  Driver& driver = *made;
  driver.as_callback([&] {
    driver.timers().every(1ms).guard(owner).run([&] {
      owner.reset();
      EXPECT_EQ(deaths, 0);
    });
  });
  driver.run_all();
  EXPECT_EQ(deaths, 1);
}

}  // namespace
}  // namespace belfry::test
