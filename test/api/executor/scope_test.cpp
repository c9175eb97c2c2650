#include <algorithm>
#include <belfry/detail/executor_scope.hpp>
#include <ctime>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "support/captures.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

class ExecutorScopes : public testing::Test {
 protected:
  Executor scoped(Executor executor) {
    detail::ExecutorScope::adopt(scope, executor);
    return executor;
  }

  std::shared_ptr<detail::ExecutorScope> scope = std::make_shared<detail::ExecutorScope>();
  Count destroyed = 0;
};

TEST_F(ExecutorScopes, TheEndCancelsTheScopesTimersOnEverySchedulerAndNoOthers) {
  const Executor inside = scoped([](Task task) { task(); });
  const Executor outside = [](Task task) { task(); };
  std::vector<VirtualTimers> schedulers(2);
  std::vector<Timer> idle;
  for (VirtualTimers& timers : schedulers) {
    timers.every(1s).via(inside).run([mortal = Mortal(destroyed)] { forbidden(); });
    idle.push_back(timers.after(1s).via(inside).make_timer([mortal = Mortal(destroyed)] {}));
    timers.after(1s).via(outside).run(nothing);
    timers.run_after(1s, nothing);
  }
  VirtualTimers().after(1s).via(inside).run(forbidden);  // a scheduler that goes first

  scope->end_timers();
  EXPECT_EQ(destroyed, 4);
  for (Timer& timer : idle) EXPECT_FALSE(timer.arm());
  for (VirtualTimers& timers : schedulers) EXPECT_EQ(timers.advance(1h), 2U);
}

TEST_F(ExecutorScopes, TheEndFindsTimersThatAreScatteredAmongManyOthers) {
  const Executor inside = scoped([](Task task) { task(); });
  VirtualTimers timers;
  constexpr int others = 300'000;  // enough for two pages of slots to share a bit of the filter
  for (int i = 0; i < others; ++i) {
    timers.run_after(1h, nothing);
    if (i % 10'000 == 0) timers.after(1s).via(inside).run([mortal = Mortal(destroyed)] {});
  }
  scope->end_timers();
  EXPECT_EQ(destroyed, others / 10'000);
  EXPECT_EQ(timers.size(), std::size_t{others});
}

/// The least CPU time, of several tries, that it takes to end a scope that has one timer.
Duration time_to_end_a_scope(Scheduler& timers) {
  const auto cpu_time = [] {
    timespec time{};
    EXPECT_EQ(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time), 0);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  };
  Duration least = Duration::max();
  for (int attempt = 0; attempt < 20; ++attempt) {
    const auto scope = std::make_shared<detail::ExecutorScope>();
    const Executor executor = [](Task task) { task(); };
    detail::ExecutorScope::adopt(scope, executor);
    timers.after(1s).via(executor).run(forbidden);
    const Duration start = cpu_time();
    scope->end_timers();
    least = std::min(least, cpu_time() - start);
  }
  return least;
}

// A look at each timer would take several hundred times as long.
TEST_F(ExecutorScopes, TheEndDoesNotLookAtEveryOtherTimer) {
  VirtualTimers timers;
  const Duration alone = time_to_end_a_scope(timers);
  for (int i = 0; i < 200'000; ++i) timers.run_after(1h, nothing);
  EXPECT_LT(time_to_end_a_scope(timers), 20 * alone);
}

TEST_F(ExecutorScopes, AScopeMayRefuseASchedulerThatHasAThread) {
  scope = std::make_shared<detail::ExecutorScope>([] { throw std::logic_error("no threads"); });
  const Executor executor = scoped([](Task task) { task(); });
  TimerService service({.workers = 0});
  EXPECT_THROW(service.after(1s).via(executor).run(forbidden), std::logic_error);
  EXPECT_EQ(service.size(), 0U);
  EXPECT_TRUE(TimerLoop().after(1s).via(executor).run(forbidden));
}

TEST_F(ExecutorScopes, AnAddAfterTheEndIsRefused) {
  VirtualTimers timers;
  const Schedule schedule = timers.after(1s).via(scoped([](Task task) { task(); }));
  scope->end_timers();
  EXPECT_FALSE(schedule.run([mortal = Mortal(destroyed)] { forbidden(); }));
  EXPECT_FALSE(schedule.make_timer(forbidden).id());
  EXPECT_EQ(destroyed, 1);
  EXPECT_EQ(timers.size(), 0U);
}

TEST_F(ExecutorScopes, AnAddThatTheEndOvertakesCancelsItsOwnTimer) {
  VirtualTimers timers;
  // A calendar is asked in the middle of the add, before the timer can be seen.
  const auto end_the_scope = [this](WallTime after) {
    scope->end_timers();
    return std::optional(after + 1s);
  };
  timers.calendar(end_the_scope).via(scoped([](Task task) { task(); })).run(forbidden);
  EXPECT_EQ(timers.size(), 0U);
}

TEST_F(ExecutorScopes, TheEndWaitsForASubmitInProgress) {
  Gate gate;
  TimerService timers({.workers = 0});
  timers.after(0s).via(scoped([&](Task /*task*/) { gate.pass(); })).run(forbidden);
  gate.await_arrival();
  BlockingCall end([&] { scope->end_timers(); });
  EXPECT_TRUE(end.blocks());
  gate.open();
  end.join();
}

}  // namespace
}  // namespace belfry::test
