#include "dispatch/worker_pool.hpp"

#include <thread>

#include "core/undriven.hpp"
#include "dispatch/early_wake.hpp"
#include "ordering/intake.hpp"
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
    PerClock<Instant> now = timers.core().clocks.now();
    Budget budget;
    intake.look(now);
    EXPECT_TRUE(intake.file_all(budget));
    while (auto timer = agenda.first_due(Priority::normal, now, budget)) pool.take(agenda, *timer);
    pool.publish(agenda, Priority::normal, false);
  }

  Undriven timers;
  Agenda agenda{timers.core()};
  Intake intake{timers.core(), agenda};
  WorkerPool pool{timers.core()};
  EarlyWake early_wake{timers.core(), agenda, &pool};
  std::jthread worker{[this] { pool.work(early_wake); }};
};

TEST_F(WorkerPools, AreNotStarvedOnceAWorkerHasTakenARun) {
  EXPECT_FALSE(pool.starved());
  timers.post(test::nothing);
  hand_out_normal_runs();
  test::eventually([this] { return timers.size() == 0; });
  timers.pass(1s);
  EXPECT_FALSE(pool.starved());
}

// An urgent run is promised and never handed out, which keeps the worker from the other.
TEST_F(WorkerPools, AreStarvedOnceForAWakeUpThatStaysUnanswered) {
  pool.publish(agenda, Priority::high, true);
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
