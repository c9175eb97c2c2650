#include "timer_queue/heap.hpp"

#include "core/calls.hpp"
#include "core/timer_queue/nodes_fixture.hpp"

namespace belfry::detail {
namespace {

class Heaps : public WithNodes {
 protected:
  void push(const Timers& timers) {
    for (const NodeRef one : timers) heap.push(one);
  }
  Order pop_all() {
    Order order;
    for (; !heap.empty(); heap.erase(heap.top())) order.push_back(heap.top().index);
    return order;
  }

  Heap heap{storage.nodes};
};

TEST_F(Heaps, OrderByDeadlineAndThenAsAdded) {
  Timers timers = scattered(2000, 0s, 300ns);
  push(timers);
  thin_out(heap, timers);
  heap.shrink();
  const Timers more = scattered(500, 0s, 300ns);
  push(more);
  timers.insert(timers.end(), more.begin(), more.end());
  EXPECT_EQ(pop_all(), by_rank(timers));
}

TEST_F(Heaps, StayExactWithoutMemory) {
  Timers timers = scattered(2000, 0s, 300ns);
  test::with_allocations(0, [&] { push(timers); });
  thin_out(heap, timers);
  EXPECT_EQ(pop_all(), by_rank(timers));
}

TEST_F(Heaps, NeedNoMemoryForTimersThatArriveInOrder) {
  const Timers in_order = scattered(1000, 1s, 1ns);
  EXPECT_EQ(test::cost_of([&] { push(in_order); }).allocations, 0U);
  EXPECT_EQ(pop_all(), by_rank(in_order));
  const Timers others = scattered(1000, 1s, 1s);
  EXPECT_GT(test::cost_of([&] { push(others); }).allocations, 0U);
}

TEST_F(Heaps, WakeWhenTheFirstSlackRunsOut) {
  EXPECT_EQ(heap.soonest(epoch).wakeup.time(), never);
  const NodeRef strict = timer(3ms);
  push({timer(2ms, 1s), timer(4ms), strict, timer(1ms, 1s)});
  EXPECT_EQ(heap.soonest(epoch).timer.index, strict.index);
  EXPECT_EQ(heap.soonest(epoch).wakeup.time(), start + 3ms);
}

TEST_F(Heaps, CutTheSearchForAWakeupShortAndErrEarly) {
  for (int i = 0; i < 2000; ++i) heap.push(timer(i * 1us, 1s));
  EXPECT_LT(heap.soonest(epoch).looked_at, 500U);
  EXPECT_LE(heap.soonest(epoch).wakeup.time(), start + 1s);
}

}  // namespace
}  // namespace belfry::detail
