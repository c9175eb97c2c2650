#include "ordering/timeline.hpp"

#include <algorithm>

#include "core/calls.hpp"
#include "core/ordering/filing.hpp"

namespace belfry::detail {
namespace {

class Timelines : public Filing {
 protected:
  void insert(const Timers& timers) {
    for (const Filed one : timers) timeline.insert(one, start);
  }
  Order take_due(Instant time, std::size_t steps) {
    for (Order order;;) {
      Budget budget(steps);
      if (const Filed first = timeline.first_due(time, budget)) {
        order.push_back(first.index);
        timeline.erase(first);
      } else if (!budget.spent()) {
        return order;
      }
    }
  }
  Timers on_every_level() {
    Timers timers;
    for (Duration width = 8ns; width < 24h * 365 * 50; width *= 10) {
      for (const Filed one : scattered(100, -5ns, width)) timers.push_back(one);
    }
    return timers;
  }

  Timeline timeline{storage};
};

TEST_F(Timelines, GiveTimersInOrderWhereverTheBudgetRunsOut) {
  for (const std::size_t steps : {std::size_t{1}, slice}) {
    Timers timers = on_every_level();
    insert(timers);
    thin_out(timeline, timers);
    EXPECT_EQ(take_due(never, steps), by_rank(timers));
    EXPECT_TRUE(timeline.empty());
  }
}

TEST_F(Timelines, StayExactWithoutMemory) {
  const Timers timers = on_every_level();
  test::with_allocations(0, [&] { insert(timers); });
  EXPECT_EQ(take_due(never, slice), by_rank(timers));
}

TEST_F(Timelines, GiveEachTimerAtItsDeadlineAndNeverAskToWakeLater) {
  Timers timers;
  for (Duration delay = 1ns; delay < 24h * 365 * 30; delay *= 3) timers.push_back(timer(delay));
  insert(timers);
  for (const Filed one : timers) {
    EXPECT_EQ(take_due(one.node->deadline() - 1ns, slice), Order{});
    EXPECT_LE(timeline.wake(epoch).time(), one.node->deadline());
    EXPECT_EQ(take_due(one.node->deadline(), slice), Order{one.index});
  }
}

TEST_F(Timelines, HaveLittleLeftToDoForACrowdThatWasOpenedAhead) {
  const Timers crowd = scattered(20 * slice, 10s, 10ms);
  insert(crowd);
  const Filed first{by_rank(crowd).front(), &storage.nodes[by_rank(crowd).front()]};
  for (int wakes = 0; timeline.wake(epoch).time() < first.node->deadline(); ++wakes) {
    ASSERT_LT(wakes, 10);
    const Instant now = std::max(timeline.wake(epoch).time(), start);
    for (Budget budget; timeline.open_ahead(now, budget) == Progress::unfinished;)
      budget = Budget();
  }
  Budget budget(2 * slice);
  EXPECT_EQ(timeline.first_due(first.node->deadline(), budget).index, first.index);
}

TEST_F(Timelines, FindTheExactWakeOnlyWithinTheBudget) {
  const Filed gone = timer(10s);
  insert({gone});
  insert(scattered(10, 10s + 1us, 1ns));
  timeline.erase(gone);
  Budget too_little(9);
  EXPECT_EQ(timeline.exact_wake(epoch, too_little).wake.time(), start + 10s);
  Budget enough(10);
  EXPECT_EQ(timeline.exact_wake(epoch, enough).wake.time(), start + 10s + 1us);
}

}  // namespace
}  // namespace belfry::detail
