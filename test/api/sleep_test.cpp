#include <functional>
#include <latch>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "support/captures.hpp"
#include "support/coroutine.hpp"
#include "support/each_driver.hpp"
#include "support/proc.hpp"
#include "support/virtual_time.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

Coroutine await_then(Sleep sleep, std::function<void(bool elapsed)> then) { then(co_await sleep); }

// g++ 12.2 miscompiles a co_await in a condition if the coroutine has no local variable.
Coroutine count_sleeps(Scheduler& timers, Duration delay, Count& sleeps, Count& ends) {
  const Mortal local(ends);
  while (co_await timers.sleep_for(delay)) ++sleeps;
}

class Sleeping : public OnVirtualTime {
 protected:
  /// Records the time of each resume, and 'y' or 'n' for its result.
  Coroutine await(Sleep sleep) {
    return await_then(std::move(sleep), [this](bool result) {
      runs.push_back(elapsed());
      order += result ? 'y' : 'n';
    });
  }

  std::stop_source source;
};

TEST_F(Sleeping, GivesTrueWhenTheTimeHasPassed) {
  await(timers.sleep_for(0s));
  await(timers.sleep_for(1s, source.get_token()));
  await(timers.sleep_until(start + 2s));
  await(timers.sleep_until(timers.now<WallClock>() + 1h + 3s));
  EXPECT_EQ(order, "");
  timers.step_wall_clock(1h);
  timers.advance(1min);
  EXPECT_EQ(runs, (Times{0s, 1s, 2s, 3s}));
  EXPECT_EQ(order, "yyyy");
}

TEST_F(Sleeping, ADelayCountsFromTheAwait) {
  Sleep sleep = timers.sleep_for(1s);
  timers.advance(10s);
  await(std::move(sleep));
  timers.advance(10s);
  EXPECT_EQ(runs, Times{11s});
}

TEST_F(Sleeping, ATokenStoppedBeforehandGivesFalseWithoutSuspending) {
  source.request_stop();
  await(timers.sleep_for(1h, source.get_token()));
  EXPECT_EQ(order, "n");
  EXPECT_EQ(timers.stats().added, 0U);
}

TEST_F(Sleeping, ATokenStoppedDuringItGivesOnePromptFalse) {
  await(timers.sleep_for(1h, source.get_token()));
  await(timers.sleep_until(BootClock::time_point::max(), source.get_token()));
  timers.advance(1s);
  source.request_stop();
  EXPECT_EQ(order, "");
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{1s, 1s}));
  EXPECT_EQ(order, "nn");
}

TEST_F(Sleeping, ATokenStoppedAtItsEndGivesOneResume) {
  await(timers.sleep_for(1s, source.get_token()));
  timers.run_after(1s, [&] { source.request_stop(); });
  await(timers.sleep_for(1s, source.get_token()));
  timers.advance(1min);
  EXPECT_EQ(runs, (Times{1s, 1s}));
  EXPECT_EQ(order, "yn");
}

TEST_F(Sleeping, DestroyingTheCoroutineCancelsTheTimer) {
  await(timers.sleep_for(1s)).handle.destroy();
  await(timers.sleep_for(1s, source.get_token())).handle.destroy();
  EXPECT_EQ(timers.size(), 0U);
  source.request_stop();
  timers.advance(1min);
  EXPECT_EQ(order, "");
}

Coroutine expect_no_room(Scheduler& timers, bool& refused) {
  try {
    co_await timers.sleep_for(1s);
  } catch (const TooManyTimers&) {
    refused = true;
  }
}

TEST(SleepingAtTheLimit, ThrowsIntoTheCoroutine) {
  bool refused = false;
  VirtualTimers timers({.max_timers = 1});
  timers.run_after(1h, forbidden);
  expect_no_room(timers, refused);
  EXPECT_TRUE(refused);
}

TEST_P(EveryDriver, ASleepLoopRunsUntilTheSchedulerGoes) {
  Count sleeps = 0;
  Count ended = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  count_sleeps(driver.timers(), 1ms, sleeps, ended);
  count_sleeps(driver.timers(), 1h, sleeps, ended);
  driver.run_until([&] { return sleeps >= 3; });
  EXPECT_EQ(ended, 0);
  driver.destroy();
  EXPECT_EQ(ended, 2);
}

TEST(SleepingOnAService, ResumesOnAWorkerWhetherItElapsesOrIsStopped) {
  std::latch resumed(2);
  const std::stop_source source;
  TimerService timers({.workers = 1, .name = "sleepy"});
  const auto then = [&](bool /*elapsed*/) {
    EXPECT_EQ(this_thread_name(), "sleepy-w0");
    resumed.count_down();
  };
  await_then(timers.sleep_for(1ms), then);
  await_then(timers.sleep_for(1h, source.get_token()), then);
  source.request_stop();
  resumed.wait();
}

TEST(SleepingOnAService, StopResumesSleepersBeforeItReturnsAndLaterOnesDoNotSuspend) {
  for (const Stop mode : {Stop::cancel_pending, Stop::run_due}) {
    std::string results;
    TimerService timers;
    const auto note = [&](bool elapsed) { results += elapsed ? 'y' : 'n'; };
    await_then(timers.sleep_for(1h), note);
    timers.stop(mode);
    EXPECT_EQ(results, "n");
    await_then(timers.sleep_for(0s), note);
    EXPECT_EQ(results, "nn");
  }
}

TEST(SleepingOnAService, ResumesOnceWhenTheTokenRacesTheDeadline) {
  Count resumes = 0;
  TimerService timers;
  for (int round = 1; round <= repeats(3000); ++round) {
    const std::stop_source source;
    await_then(timers.sleep_for(round % 2 * 20us, source.get_token()), [&](bool) { ++resumes; });
    spin_until(Clock::now() + round % 101 * 500ns);
    source.request_stop();
    eventually([&] { return resumes >= round; });
  }
  timers.stop();
  EXPECT_EQ(resumes, repeats(3000));
}

TEST(SleepingOnAnExecutor, ResumesInItsTaskOrWithFalseWhenThatIsDropped) {
  std::string results;
  TimerLoop loop;
  const auto note = [&](bool elapsed) { results += elapsed ? 'y' : 'n'; };
  await_then(loop.sleep_for(0s), note);
  await_then(loop.sleep_for(0s), note);
  std::vector<Task> tasks;
  ASSERT_EQ(loop.take_due(tasks), 2U);
  EXPECT_EQ(results, "");
  tasks[0]();
  tasks.clear();
  EXPECT_EQ(results, "yn");
}

}  // namespace
}  // namespace belfry::test
