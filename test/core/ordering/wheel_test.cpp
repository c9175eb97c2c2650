#include "ordering/wheel.hpp"

#include "core/calls.hpp"
#include "core/ordering/filing.hpp"

namespace belfry::detail {
namespace {

class Wheels : public Filing {
 protected:
  Wheels() { wheel.pass_to(start); }

  void insert(const Timers& timers) {
    for (const Filed one : timers) ASSERT_TRUE(wheel.insert(one));
  }
  [[nodiscard]] Instant wake() const { return wheel.soonest(Wake::none(), epoch).wake.time(); }

  Wheel wheel{storage.nodes};
};

TEST_F(Wheels, FileATimerOnTheFinestLevelThatReachesIt) {
  const auto level_of = [&](Duration delay) {
    const Filed one = timer(delay);
    insert({one});
    EXPECT_EQ(wake(), start + delay);
    const unsigned level = wheel.soonest(Wake::none(), epoch).bucket.value().level;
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
  const Filed one = timer(1s);
  test::with_allocations(0, [&] { EXPECT_FALSE(wheel.insert(one)); });
  EXPECT_TRUE(wheel.insert(one));
  EXPECT_FALSE(wheel.insert(timer(-1ms)));
}

TEST_F(Wheels, GiveABucketOnlyOnceItHasStarted) {
  const Filed first = timer(1s);
  insert({timer(1h), first});
  EXPECT_FALSE(wheel.advance(start + 1s - Wheel::BucketId{2, 0}.width()));
  Order opened;
  wheel.open(wheel.advance(start + 2h).value(), 1, [&](Filed one) { opened.push_back(one.index); });
  EXPECT_EQ(opened, Order{first.index});
  EXPECT_EQ(wake(), start + 1h);
}

TEST_F(Wheels, AskForALargeBucketToBeOpenedAheadOfItsStart) {
  insert(scattered(slice, 10s, 1ns));
  EXPECT_EQ(wake(), start + 10s);
  insert({timer(10s)});
  const Instant opening = wake();
  EXPECT_FALSE(wheel.advance_for_large(opening - 1ns));
  EXPECT_LT(opening, wheel.advance_for_large(opening).value().start());
}

// A server's timeouts fill one bucket after another, and a loop asks for the opening in each turn.
TEST_F(Wheels, KnowTheNextOpeningWithoutASearchOnceALargeBucketIsEmptied) {
  const Timers cancelled = scattered(slice + 1, 5min, 1ns);
  insert(cancelled);
  insert(scattered(slice + 1, 6min, 1ns));
  insert(scattered(slice + 1, 7min, 1ns));
  EXPECT_EQ(wheel.first_opening(), wake());

  for (const Filed one : cancelled) wheel.erase(one);
  EXPECT_GT(wake(), start + 5min);
  EXPECT_EQ(wheel.first_opening(), wake());

  wheel.open(wheel.soonest(Wake::none(), epoch).bucket.value(), slice + 1, [](Filed /*one*/) {});
  EXPECT_GT(wake(), start + 6min);
  EXPECT_EQ(wheel.first_opening(), wake());
}

}  // namespace
}  // namespace belfry::detail
