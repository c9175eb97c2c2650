#include "timer_queue/wheel.hpp"

#include "core/calls.hpp"
#include "core/timer_queue/nodes_fixture.hpp"

namespace belfry::detail {
namespace {

class Wheels : public WithNodes {
 protected:
  Wheels() { wheel.move_cursor_to(start); }

  void insert(const Timers& timers) {
    for (const NodeRef one : timers) ASSERT_TRUE(wheel.insert(one));
  }
  [[nodiscard]] Instant wakeup() const {
    return wheel.soonest(Wakeup::none(), epoch).wakeup.time();
  }

  Wheel wheel{storage.nodes};
};

TEST_F(Wheels, InsertATimerOnTheFinestLevelThatReachesIt) {
  const auto level_of = [&](Duration delay) {
    const NodeRef one = timer(delay);
    insert({one});
    EXPECT_EQ(wakeup(), start + delay);
    const unsigned level = wheel.soonest(Wakeup::none(), epoch).bucket.value().level;
    wheel.erase(one);
    return level;
  };
  for (unsigned level = 0; level + 1 < Wheel::levels; ++level) {
    const Duration width = Wheel::BucketId{level, 0}.width();
    const Duration reach = width * Wheel::level_size - start.time_since_epoch() % width;
    EXPECT_EQ(level_of(reach - 1ns), level);
    EXPECT_EQ(level_of(reach), level + 1);
  }
  EXPECT_EQ(level_of(never - start - 1ns), Wheel::levels - 1);
  EXPECT_TRUE(wheel.empty());
}

TEST_F(Wheels, RefuseWhatTheCursorHasPassedOrMemoryDoesNotAllow) {
  const NodeRef one = timer(1s);
  test::with_allocations(0, [&] { EXPECT_FALSE(wheel.insert(one)); });
  EXPECT_TRUE(wheel.insert(one));
  EXPECT_FALSE(wheel.insert(timer(-1ms)));
}

TEST_F(Wheels, GiveABucketOnlyOnceItHasStarted) {
  const NodeRef first = timer(1s);
  insert({timer(1h), first});
  EXPECT_FALSE(wheel.advance(start + 1s - Wheel::BucketId{2, 0}.width()));
  Order cascading;
  wheel.cascade(wheel.advance(start + 2h).value(), 1,
                [&](NodeRef one) { cascading.push_back(one.index); });
  EXPECT_EQ(cascading, Order{first.index});
  EXPECT_EQ(wakeup(), start + 1h);
}

TEST_F(Wheels, AskForALargeBucketToBeCascadedAheadOfItsStart) {
  insert(scattered(steps_per_batch, 10s, 1ns));
  EXPECT_EQ(wakeup(), start + 10s);
  insert({timer(10s)});
  const Instant cascade_at = wakeup();
  EXPECT_FALSE(wheel.advance_for_large(cascade_at - 1ns));
  EXPECT_LT(cascade_at, wheel.advance_for_large(cascade_at).value().start());
}

// A server's timeouts fill one bucket after another, and a loop asks for the opening in each turn.
TEST_F(Wheels, KnowTheNextCascadeWithoutASearchOnceALargeBucketIsEmptied) {
  const Timers cancelled = scattered(steps_per_batch + 1, 5min, 1ns);
  insert(cancelled);
  insert(scattered(steps_per_batch + 1, 6min, 1ns));
  insert(scattered(steps_per_batch + 1, 7min, 1ns));
  EXPECT_EQ(wheel.first_cascade(), wakeup());

  for (const NodeRef one : cancelled) wheel.erase(one);
  EXPECT_GT(wakeup(), start + 5min);
  EXPECT_EQ(wheel.first_cascade(), wakeup());

  wheel.cascade(wheel.soonest(Wakeup::none(), epoch).bucket.value(), steps_per_batch + 1,
                [](NodeRef /*one*/) {});
  EXPECT_GT(wakeup(), start + 6min);
  EXPECT_EQ(wheel.first_cascade(), wakeup());
}

}  // namespace
}  // namespace belfry::detail
