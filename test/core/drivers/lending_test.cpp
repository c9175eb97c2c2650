#include <atomic>
#include <thread>

#include "core/undriven.hpp"
#include "drivers/connect_poller.hpp"
#include "drivers/timer_thread.hpp"
#include "support/waiting.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

// Simulated time rings no alarm. So once the timer thread sleeps, only a worker that has been lent
// the run can start it.
TEST(Lending, AWorkerStartsANearRunAtItsDeadlineWhileTheTimerThreadSleeps) {
  Undriven timers;
  Engine& engine = timers.core();
  WorkerPool pool(engine);
  TimerThread timer_thread(engine, connect_poller(engine), &pool);
  timer_thread.allow_spinning();
  std::atomic<TimePoint> started{TimePoint{}};
  const TimePoint deadline = timers.now() + 10us;
  const TimerId id = timers.at(deadline).precise().run([&] { started = timers.now(); });

  const std::jthread worker([&] { pool.work(); });
  test::eventually([&] { return pool.has_idle_worker(); });
  const std::jthread keeper([&] { timer_thread.run(); });
  test::eventually([&] { return engine.doorbell.undisturbed(epoch); });
  const bool lent = timers.phase_of(id) == Phase::ready;
  EXPECT_TRUE(lent);
  timers.pass(10us);
  if (lent) test::eventually([&] { return timers.size() == 0; });
  EXPECT_EQ(started.load(), deadline);
  EXPECT_EQ(timers.stats().wakeups, 0U);

  stop(engine, Stop::cancel_pending);
  pool.close();
}

}  // namespace
}  // namespace belfry::detail
