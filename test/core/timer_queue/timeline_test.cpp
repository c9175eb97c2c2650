#include "timer_queue/timeline.hpp"

#include <algorithm>

#include "core/calls.hpp"
#include "core/timer_queue/nodes_fixture.hpp"

namespace belfry::detail {
namespace {

class Timelines : public WithNodes {
 protected:
  void insert(const Timers& timers) {
    for (const NodeRef one : timers) timeline.insert(one, start);
  }
  Order take_due(Instant time, std::size_t steps) {
    for (Order order;;) {
      Budget budget(steps);
      if (const NodeRef first = timeline.first_due(time, budget)) {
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
      for (const NodeRef one : scattered(100, -5ns, width)) timers.push_back(one);
    }
    return timers;
  }

  Timeline timeline{storage};
};

TEST_F(Timelines, GiveTimersInOrderWhereverTheBudgetRunsOut) {
  for (const std::size_t steps : {std::size_t{1}, steps_per_batch}) {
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
  EXPECT_EQ(take_due(never, steps_per_batch), by_rank(timers));
}

TEST_F(Timelines, GiveEachTimerAtItsDeadlineAndNeverAskToWakeLater) {
  Timers timers;
  for (Duration delay = 1ns; delay < 24h * 365 * 30; delay *= 3) timers.push_back(timer(delay));
  insert(timers);
  for (const NodeRef one : timers) {
    EXPECT_EQ(take_due(one.node->deadline() - 1ns, steps_per_batch), Order{});
    EXPECT_LE(timeline.wakeup(epoch).time(), one.node->deadline());
    EXPECT_EQ(take_due(one.node->deadline(), steps_per_batch), Order{one.index});
  }
}

TEST_F(Timelines, HaveLittleLeftToDoForACrowdThatWasCascadedAhead) {
  const Timers crowd = scattered(20 * steps_per_batch, 10s, 10ms);
  insert(crowd);
  const NodeRef first{by_rank(crowd).front(), &storage.nodes[by_rank(crowd).front()]};
  for (int wakes = 0; timeline.wakeup(epoch).time() < first.node->deadline(); ++wakes) {
    ASSERT_LT(wakes, 10);
    const Instant now = std::max(timeline.wakeup(epoch).time(), start);
    for (Budget budget; timeline.cascade_ahead(now, budget) == Progress::unfinished;)
      budget = Budget();
  }
  Budget budget(2 * steps_per_batch);
  EXPECT_EQ(timeline.first_due(first.node->deadline(), budget).index, first.index);
}

TEST_F(Timelines, FindTheExactWakeOnlyWithinTheBudget) {
  const NodeRef gone = timer(10s);
  insert({gone});
  insert(scattered(10, 10s + 1us, 1ns));
  timeline.erase(gone);
  Budget too_little(9);
  EXPECT_EQ(timeline.exact_wakeup(epoch, too_little).wakeup.time(), start + 10s);
  Budget enough(10);
  EXPECT_EQ(timeline.exact_wakeup(epoch, enough).wakeup.time(), start + 10s + 1us);
}

}  // namespace
}  // namespace belfry::detail
