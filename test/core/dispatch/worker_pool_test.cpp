#include "dispatch/worker_pool.hpp"

#include "core/dispatch/one_worker.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

class WorkerPools : public BesideOneWorker {
 protected:
  void dispatch_normal_runs() {
    read_all();
    PerClock<Instant> now = timer_queue.now();
    Budget budget;
    while (auto timer = timer_queue.first_due(Priority::normal, now, budget))
      pool.enqueue(timer_queue, *timer);
    pool.publish(timer_queue, Priority::normal, false);
  }
};

TEST_F(WorkerPools, AreNotStarvedOnceAWorkerHasTakenARun) {
  EXPECT_FALSE(pool.starved());
  timers.post(test::nothing);
  dispatch_normal_runs();
  test::eventually([this] { return timers.size() == 0; });
  timers.pass(1s);
  EXPECT_FALSE(pool.starved());
}

// An urgent run is promised and never dispatched, which keeps the worker from the other.
TEST_F(WorkerPools, AreStarvedOnceForAWakeUpThatStaysUnanswered) {
  pool.publish(timer_queue, Priority::high, true);
  timers.post(test::nothing);
  dispatch_normal_runs();
  ASSERT_EQ(pool.queues().waiting(), 1U);
  EXPECT_FALSE(pool.starved());
  timers.pass(1ms);
  EXPECT_TRUE(pool.starved());
  EXPECT_FALSE(pool.starved());
}

}  // namespace
}  // namespace belfry::detail
