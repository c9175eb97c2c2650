#include <belfry/detail/executor_scope.hpp>
#include <memory>
#include <optional>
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
