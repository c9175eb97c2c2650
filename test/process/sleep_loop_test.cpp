// A coroutine that ignores what its sleeps give must not keep a stop from returning.

#include <cstddef>
#include <limits>
#include <stop_token>
#include <vector>

#include "process/child.hpp"
#include "support/captures.hpp"
#include "support/coroutine.hpp"
#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

/// So many refused sleeps in a row go on; the next stays suspended.
constexpr int most_refusals = 1000;
constexpr std::size_t crowd = std::size_t{2} * most_refusals;

struct Sleeper {
  Coroutine sleep_regardless(Scheduler& timers, int times, std::stop_token token = {}) {
    for (int i = 0; i < times; ++i) {
      co_await timers.sleep_for(1h, token);
      ++sleeps;
    }
    ended = true;
  }

  Coroutine sleep_until_refused(Scheduler& timers) {
    for (bool slept = true; slept; ++sleeps) slept = co_await timers.sleep_for(1h);
    ended = true;
  }

  Count sleeps = 0;
  std::atomic<bool> ended{false};
};

constexpr int endless = std::numeric_limits<int>::max();

TEST_P(EveryDriver, AStopLeavesAnEndlessSleepLoopSuspended) {
  const auto made = make_driver();
  Driver& driver = *made;
  Sleeper sleeper;
  const Coroutine loop = sleeper.sleep_regardless(driver.timers(), endless);
  driver.destroy();
  ASSERT_FALSE(sleeper.ended);
  EXPECT_EQ(sleeper.sleeps, 1 + most_refusals);  // the first was cut short, not refused
  loop.handle.destroy();
}

TEST_P(EveryDriver, AStopLetsEveryLoopThatEndsByItselfFinish) {
  const auto made = make_driver();
  Driver& driver = *made;
  std::vector<Sleeper> attentive(crowd);
  std::vector<Sleeper> bounded(3);
  for (Sleeper& sleeper : attentive) sleeper.sleep_until_refused(driver.timers());
  for (Sleeper& sleeper : bounded) sleeper.sleep_regardless(driver.timers(), most_refusals);
  driver.destroy();
  for (const Sleeper& sleeper : attentive) ASSERT_TRUE(sleeper.ended && sleeper.sleeps == 1);
  for (const Sleeper& sleeper : bounded) EXPECT_TRUE(sleeper.ended);
}

TEST(SleepLoop, RefusalsInDifferentRunsDoNotAddUp) {
  std::vector<Sleeper> sleepers(crowd);
  TimerService timers({.workers = 1});
  timers.post([&] { eventually([&] { return timers.stopped(); }); });
  for (Sleeper& sleeper : sleepers) timers.post([&] { sleeper.sleep_until_refused(timers); });
  timers.stop(Stop::run_due);
  for (const Sleeper& sleeper : sleepers) ASSERT_TRUE(sleeper.ended);
}

TEST(SleepLoop, ThatIsSpinningOnAWorkerDoesNotHoldUpTheStop) {
  TimerService timers;
  Sleeper sleeper;
  std::stop_source source;
  const Coroutine loop = sleeper.sleep_regardless(timers, endless, source.get_token());
  source.request_stop();
  eventually([&] { return sleeper.sleeps > 2 * most_refusals; });
  timers.stop();
  ASSERT_FALSE(sleeper.ended);
  loop.handle.destroy();
}

TEST(SleepLoop, OutsideTheStoppedSchedulersCallbacksIsNeverSuspended) {
  TimerService stopped;
  stopped.stop();
  Sleeper on_this_thread;
  on_this_thread.sleep_regardless(stopped, 3 * most_refusals);
  EXPECT_TRUE(on_this_thread.ended);

  Sleeper in_another_scheduler;
  VirtualDriver().as_callback(
      [&] { in_another_scheduler.sleep_regardless(stopped, 3 * most_refusals); });
  EXPECT_TRUE(in_another_scheduler.ended);
}

}  // namespace
}  // namespace belfry::test
