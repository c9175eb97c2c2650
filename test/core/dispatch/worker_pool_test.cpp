#include "dispatch/worker_pool.hpp"

#include <thread>

#include "core/undriven.hpp"
#include "support/waiting.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

/// One sleeping worker. The test is the timer thread.
class WorkerPools : public testing::Test {
 protected:
  WorkerPools() {
    test::eventually([this] { return pool.has_idle_worker(); });
  }
  ~WorkerPools() override { pool.close(); }

  void hand_out_normal_runs() {
    const Reading now{timers.core().clocks.now()};
    agenda.drain_all(&now);
    Budget budget;
    EXPECT_TRUE(agenda.collect(Priority::normal, budget));
    while (agenda.has_due(Priority::normal)) pool.take_first_due(agenda, Priority::normal);
    pool.publish(agenda);
  }

  Undriven timers;
  Agenda agenda{timers.core()};
  WorkerPool pool{timers.core()};
  std::jthread worker{[this] { pool.work(); }};
};

TEST_F(WorkerPools, AreNotStarvedOnceAWorkerHasTakenARun) {
  EXPECT_FALSE(pool.starved());
  timers.post(test::nothing);
  hand_out_normal_runs();
  test::eventually([this] { return timers.size() == 0; });
  timers.pass(1s);
  EXPECT_FALSE(pool.starved());
}

// The urgent run is never handed out, which keeps the worker from the other.
TEST_F(WorkerPools, AreStarvedOnceForAWakeUpThatStaysUnanswered) {
  timers.after(0s).priority(Priority::high).run(test::nothing);
  timers.post(test::nothing);
  hand_out_normal_runs();
  ASSERT_EQ(pool.queues().waiting(), 1U);
  EXPECT_FALSE(pool.starved());
  timers.pass(1ms);
  EXPECT_TRUE(pool.starved());
  EXPECT_FALSE(pool.starved());
}

}  // namespace
}  // namespace belfry::detail
