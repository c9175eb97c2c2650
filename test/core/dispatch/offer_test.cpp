#include <atomic>
#include <thread>

#include "core/dispatch/one_worker.hpp"
#include "core/undriven.hpp"
#include "drivers/timer_thread.hpp"
#include "support/waiting.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

// Simulated time fires no timerfd. So once the timer thread sleeps, only a worker that has been
// offered the run can start it.
TEST(Offer, AWorkerStartsANearRunAtItsDeadlineWhileTheTimerThreadSleeps) {
  Undriven timers;
  Engine& engine = timers.core();
  WorkerPool pool(engine);
  TimerThread timer_thread(engine, &pool);
  timer_thread.early_wake().allow();
  std::atomic<TimePoint> started{TimePoint{}};
  const TimePoint deadline = timers.now() + 10us;
  const TimerId id = timers.at(deadline).precise().run([&] { started = timers.now(); });

  const std::jthread worker([&] { pool.work(timer_thread.early_wake()); });
  test::eventually([&] { return pool.has_idle_worker(); });
  const std::jthread keeper([&] { timer_thread.run(); });
  test::eventually([&] { return engine.waker.undisturbed(epoch); });
  const bool offered = timers.state_of(id).is(Phase::due);
  EXPECT_TRUE(offered);
  timers.pass(10us);
  if (offered) test::eventually([&] { return timers.size() == 0; });
  EXPECT_EQ(started.load(), deadline);
  EXPECT_EQ(timers.stats().wakeups, 0U);

  stop(engine, Stop::cancel_pending);
  pool.close();
}

/// The worker never sees an offer.
class SettingAside : public BesideOneWorker {
 protected:
  SettingAside() { early_wake.allow(); }

  /// False if the timer thread has to wait for the next deadline itself.
  bool may_sleep() {
    read_all();
    Wakeup wakeup = timer_queue.wakeup(ClockKind::steady);
    return early_wake.anticipate(wakeup, timer_queue.now()[ClockKind::steady]);
  }
};

TEST_F(SettingAside, IsUndoneByARecall) {
  const TimerId id = timers.after(10us).precise().run(test::forbidden);
  const Instant deadline = timers.state_of(id).deadline();
  EXPECT_TRUE(may_sleep());
  EXPECT_TRUE(timers.state_of(id).is(Phase::due));
  EXPECT_EQ(timer_queue.wakeup(ClockKind::steady).time(), never);
  early_wake.recall();
  EXPECT_TRUE(timers.state_of(id).is_armed());
  EXPECT_EQ(timer_queue.wakeup(ClockKind::steady).time(), deadline);
}

TEST_F(SettingAside, LeavesARunThatIsFurtherOffThanTheLead) {
  const TimerId id = timers.after(1ms).precise().run(test::forbidden);
  EXPECT_TRUE(may_sleep());
  EXPECT_TRUE(timers.state_of(id).is_armed());
}

TEST_F(SettingAside, LeavesARunWithAnExecutorOfItsOwnToTheTimerThread) {
  const TimerId id = timers.after(10us).precise().via(Executor::direct()).run(test::forbidden);
  EXPECT_FALSE(may_sleep());
  EXPECT_TRUE(timers.state_of(id).is_armed());
}

}  // namespace
}  // namespace belfry::detail
