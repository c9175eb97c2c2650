// Who waits for a `submit` that is in progress on another thread.

#include <functional>
#include <optional>
#include <utility>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

class DuringSubmit : public OnEachDriver {
 protected:
  /// Its executor passes the task to `strand`, and then waits at the gate.
  Schedule held() {
    return timers().after(0s).via([this, mortal = Mortal(released)](Task task) {
      strand.submit()(std::move(task));
      gate.pass();
    });
  }

  /// `call` must wait for the `submit`, and for the release of its executor.
  void expect_a_wait(const std::function<void()>& call) {
    EXPECT_TRUE(waits_for_gate([&] {
      call();
      EXPECT_EQ(released, 1);
    }));
  }

  void finish_the_last_run() {
    strand.take()();
    EXPECT_EQ(runs, 1);
  }

  Count released = 0;
};
BELFRY_ON_EACH_DRIVER(DuringSubmit);

TEST_P(DuringSubmit, CancelDoesNotWaitAndTheExecutorStaysAlive) {
  const TimerId id = held().run(counted());
  run_into_gate();
  EXPECT_EQ(timers().cancel(id), CancelResult::cancelled);
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(released, 0);
  expect_a_wait([&] { EXPECT_EQ(timers().cancel_and_wait(id), CancelResult::gone); });
}

TEST_P(DuringSubmit, CloseAndDisarmDoNotWait) {
  TimerGroup group(timers());
  Timer timer = held().in(group).make_timer(forbidden);
  timer.arm();
  run_into_gate();
  EXPECT_EQ(timer.disarm(), CancelResult::cancelled);
  EXPECT_EQ(group.close(), 1U);
  expect_a_wait([&] { group.close_and_wait(); });
}

TEST_P(DuringSubmit, CancelAndWaitWaits) {
  const TimerId id = held().run(forbidden);
  run_into_gate();
  expect_a_wait([&] { EXPECT_EQ(timers().cancel_and_wait(id), CancelResult::cancelled); });
}

TEST_P(DuringSubmit, CancelAndWaitWaitsEvenIfTheLastRunIsOver) {
  const TimerId id = held().run(counted());
  run_into_gate();
  finish_the_last_run();
  EXPECT_EQ(timers().cancel(id), CancelResult::gone);
  expect_a_wait([&] { EXPECT_EQ(timers().cancel_and_wait(id), CancelResult::gone); });
}

TEST_P(DuringSubmit, CloseAndWaitWaitsEvenIfTheLastRunIsOver) {
  TimerGroup group(timers());
  held().in(group).run(counted());
  run_into_gate();
  finish_the_last_run();
  expect_a_wait([&] { EXPECT_EQ(group.close_and_wait(), 0U); });
}

TEST_P(DuringSubmit, AGroupsDestructorWaits) {
  std::optional<TimerGroup> group(std::in_place, timers());
  held().in(*group).run(forbidden);
  run_into_gate();
  expect_a_wait([&] { group.reset(); });
}

TEST_P(DuringSubmit, AScopedTimersDestructorWaitsEvenIfTheLastRunIsOver) {
  std::optional<ScopedTimer> timer = held().run_scoped(counted());
  run_into_gate();
  finish_the_last_run();
  expect_a_wait([&] { timer.reset(); });
}

TEST_P(DuringSubmit, ATimersDestructorWaits) {
  std::optional<Timer> timer = held().make_timer(counted());
  timer->arm();
  run_into_gate();
  finish_the_last_run();
  expect_a_wait([&] { timer.reset(); });
}

TEST_P(DuringSubmit, DisarmAndWaitWaitsAndKeepsTheExecutor) {
  Timer timer = held().make_timer(forbidden);
  timer.arm();
  run_into_gate();
  EXPECT_TRUE(waits_for_gate([&] { EXPECT_EQ(timer.disarm_and_wait(), CancelResult::cancelled); }));
  EXPECT_EQ(released, 0);
}

TEST_P(DuringSubmit, AWaitLastsUntilTheExecutorsDestructorHasReturned) {
  Gate submitting;
  const TimerId id = timers()
                         .after(0s)
                         .via([&, capture = on_destruction([this] { gate.pass(); })](
                                  Task /*task*/) { submitting.pass(); })
                         .run(forbidden);
  const BlockingCall running([&] { driver->run_until([&] { return gate.visited(); }); });
  submitting.await_arrival();
  timers().cancel(id);
  submitting.open();
  gate.await_arrival();
  EXPECT_TRUE(waits_for_gate([&] { timers().cancel_and_wait(id); }));
}

TEST_P(DuringSubmit, AWaitForAnotherTimerOfTheSameExecutorDoesNotWait) {
  const Schedule schedule = held();
  const TimerId other = schedule.after(1h).run(forbidden);
  schedule.run(forbidden);
  run_into_gate();
  EXPECT_EQ(timers().cancel_and_wait(other), CancelResult::cancelled);
  open_gate();
}

TEST_P(DuringSubmit, AWaitOnTheSameThreadDoesNotWait) {
  Timer timer;
  const auto submit = [&](Task task) {
    task();
    timer.disarm_and_wait();
    timer = {};
    ++runs;
  };
  timer = timers().every(1ms).via(submit).make_timer(counted());
  timer.arm();
  await_runs(2);
  EXPECT_EQ(deaths, 1);
}

TEST_P(DuringSubmit, ARunInsideItMayDestroyItsOwnHandle) {
  Timer timer;
  timer = timers().after(0s).via([](Task task) { task(); }).make_timer([&] {
    timer = {};
    ++runs;
  });
  timer.arm();
  driver->run_all();
  EXPECT_EQ(runs, 1);
}

TEST(DuringSubmitOnAService, StopWaitsEvenIfTheLastRunIsOver) {
  Gate gate;
  Count released = 0;
  TimerService timers({.workers = 1});
  const TimerId id = timers.after(1h)
                         .via([&, mortal = Mortal(released)](Task task) {
                           task();
                           gate.pass();
                         })
                         .run(nothing);
  timers.reset(id, 0s);
  gate.await_arrival();
  EXPECT_FALSE(timers.stop_for(1ms));
  const BlockingCall stopper([&] {
    timers.stop();
    EXPECT_EQ(released, 1);
  });
  EXPECT_TRUE(stopper.blocks());
  gate.open();
}

}  // namespace
}  // namespace belfry::test
