#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

class Via : public OnEachDriver {
 protected:
  Schedule on_strand() { return timers().after(0s).via(strand.submit()); }
};
BELFRY_ON_EACH_DRIVER(Via);

TEST_P(Via, ARunHappensWhereAndWhenItsTaskIsFirstCalled) {
  std::thread::id ran_on;
  const TimePoint deadline = timers().now() + 2ms;
  on_strand().at(deadline).run([&] {
    ran_on = std::this_thread::get_id();
    ++runs;
  });
  const Task task = next_task();
  EXPECT_GE(timers().now(), deadline);
  EXPECT_EQ(runs, 0);
  on_threads(1, [&](int /*thread*/) {
    task();
    EXPECT_EQ(ran_on, std::this_thread::get_id());
  });
  task();
  EXPECT_EQ(runs, 1);
}

TEST_P(Via, RunsAreSubmittedInOrder) {
  std::string order;
  const auto write = [&](char letter) { order += letter; };
  on_strand().via([&](Task /*task*/) { gate.pass(); }).run(forbidden);
  run_into_gate();
  for (const char letter : {'b', 'c', 'd'}) on_strand().run(write, letter);
  on_strand().priority(Priority::low).run(write, 'e');
  on_strand().priority(Priority::high).run(write, 'a');
  open_gate();
  for (int i = 0; i < 5; ++i) next_task()();
  EXPECT_EQ(order, "abcde");
}

TEST_P(Via, ATimerCanBeCancelledUntilItsTaskIsCalled) {
  const TimerId id = on_strand().run(counted());
  const Task task = next_task();
  EXPECT_EQ(timers().remaining(id), 0s);
  EXPECT_EQ(timers().cancel_and_wait(id), CancelResult::cancelled);
  EXPECT_EQ(deaths, 1);
  task();
  EXPECT_EQ(runs, 0);
}

TEST_P(Via, ATimerCanBeMovedUntilItsTaskIsCalled) {
  const TimerId id = on_strand().run(counted());
  const Task old = next_task();
  EXPECT_TRUE(timers().reset(id, 1h));
  old();
  EXPECT_TRUE(timers().reset(id, 0s));
  const Task fresh = next_task();
  old();
  EXPECT_EQ(runs, 0);
  fresh();
  EXPECT_EQ(runs, 1);
}

TEST_P(Via, AnOwnerThatGoesWhileItsRunIsQueuedOnTheStrandIsNeverCalled) {
  struct Session {
    void expire() { ++*expiries; }
    Count* expiries;
    ScopedTimer deadline;
  };
  auto session = std::make_unique<Session>(Session{&runs, {}});
  session->deadline = on_strand().run_scoped(&Session::expire, session.get());
  const Task queued = next_task();
  session.reset();
  queued();
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(timers().stats().runs, 0U);
}

TEST_P(Via, AGuardIsAskedWhenTheTaskIsCalled) {
  auto owner = std::make_shared<int>();
  on_strand().guard(owner).run(forbidden);
  const Task task = next_task();
  EXPECT_EQ(owner.use_count(), 1);
  owner.reset();
  task();
  driver->run_all();
}

TEST_P(Via, TheNextRunIsNotDueUntilTheTaskIsCalledOrDropped) {
  const ScopedTimer timer = on_strand().every(1ms, Repeat::catch_up).run_scoped(counted());
  Task held = next_task();
  driver->run_for(3ms);
  EXPECT_TRUE(strand.empty());
  held();
  held = next_task();
  held = {};
  next_task()();
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(timers().stats().missed, 1U);
}

TEST_P(Via, ADroppedLastRunIsMissedAndEndsTheTimer) {
  on_strand().via([](Task /*task*/) {}).run(counted());
  driver->run_all();
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(timers().stats().missed, 1U);
  EXPECT_EQ(timers().stats().cancelled, 1U);
}

TEST_P(Via, WhatTheCallbackThrowsGoesToOnError) {
  on_strand().run([] { throw std::runtime_error("from the run"); });
  next_task()();
  EXPECT_EQ(take_errors(), Strings{"from the run"});
}

TEST_P(Via, WhatSubmitThrowsGoesToOnErrorAndTheTimerGoesOn) {
  const auto fails_once = [failed = false](Task task) mutable {
    if (!std::exchange(failed, true)) throw std::runtime_error("queue is full");
    task();
  };
  const ScopedTimer timer = timers().every(1ms).via(fails_once).run_scoped(counted());
  await_runs(2);
  EXPECT_EQ(take_errors(), Strings{"queue is full"});
  EXPECT_EQ(timers().stats().errors, 1U);
}

TEST_P(Via, ATaskDoesNothingOnceTheSchedulerIsDestroyed) {
  for (int i = 0; i < 2; ++i) on_strand().run(counted());
  const Task called = next_task();
  const Task dropped = next_task();
  driver->destroy();
  EXPECT_EQ(deaths, 2);
  called();
  EXPECT_EQ(runs, 0);
}

TEST_P(Via, ATaskMayDestroyTheScheduler) {
  on_strand().every(1ms).run([&, mortal = Mortal(deaths)] { driver->destroy(); });
  next_task()();
  EXPECT_EQ(deaths, 1);
}

TEST_P(Via, ADirectRunRepeatsThrowsAndIsCountedLikeAnyOther) {
  timers().every(1ms).at_most(3).via(Executor::direct()).run([&] {
    if (++runs == 2) throw std::runtime_error("run 2");
  });
  driver->run_all();
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(take_errors(), Strings{"run 2"});
}

TEST(ViaOnAService, SubmitAndDirectRunsAreOnTheTimerThreadThoughEveryWorkerIsBlocked) {
  Gate gate;
  Count seen = 0;
  const auto check = [&] {
    EXPECT_EQ(this_thread_name(), "belfry-timer");
    ++seen;
  };
  TimerService timers({.workers = 1});
  block_a_worker(timers, gate);
  for (int i = 0; i < 20'000; ++i) timers.after(0s).priority(Priority::high).run(nothing);
  for (int i = 0; i < 20'000; ++i) timers.post(nothing);
  timers.after(1ms).via([&](Task /*task*/) { check(); }).run(forbidden);
  timers.every(1ms).at_most(3).via(Executor::direct()).run(check);
  eventually([&] { return seen == 4; });
  gate.open();
}

TEST(ViaOnAService, APreciseRunIsSubmittedTooAndNotEarly) {
  Inbox strand;
  TimerService timers({.workers = 2});
  for (int round = 0; round < 20; ++round) {
    const TimePoint deadline = Clock::now() + 500us;
    const auto submit = [&, deadline](Task task) {
      EXPECT_GE(Clock::now(), deadline);
      strand.submit()(std::move(task));
    };
    const ScopedTimer timer = timers.at(deadline).precise().via(submit).run_scoped(nothing);
    strand.take()();
  }
  EXPECT_EQ(timers.stats().runs, 20U);
}

TEST(ViaOnAService, TakesThePlaceOfTheServicesExecutorForThatTimer) {
  Inbox general;
  Inbox strand;
  std::string order;
  TimerService timers(general.as_executor());
  timers.post([&] { order += 'g'; });
  timers.after(0s).via(strand.submit()).run([&] { order += 's'; });
  strand.take()();
  general.take()();
  EXPECT_EQ(order, "sg");
  EXPECT_TRUE(general.empty());
}

TEST(ViaOnAService, OnAStrandACancelIsNeverRunning) {
  constexpr int rounds = repeats(5000);
  int outcomes = 0;
  Inbox strand;
  TimerService timers({.workers = 1});
  const Schedule on_strand = timers.after(0s).via(strand.submit());
  for (int round = 1; round <= rounds; ++round) {
    const TimerId id = on_strand.run([&] { ++outcomes; });
    spin_until(Clock::now() + round % 64 * 500ns);
    while (round % 2 == 0 && !strand.empty()) strand.take()();
    const CancelResult result = timers.cancel(id);
    ASSERT_NE(result, CancelResult::running);
    if (result == CancelResult::cancelled) ++outcomes;
    ASSERT_EQ(outcomes, round);
  }
}

TEST(ViaOnAService, StopWithRunDueWaitsUntilTheTasksAreCalledOrDropped) {
  Count runs = 0;
  Inbox strand;
  TimerService timers({.workers = 1});
  for (int i = 0; i < 2; ++i) timers.after(0s).via(strand.submit()).run([&] { ++runs; });
  const BlockingCall stopper([&] { timers.stop(Stop::run_due); });
  eventually([&] { return timers.stopped(); });
  strand.take()();
  EXPECT_TRUE(stopper.blocks());
  strand.take();
  EXPECT_EQ(runs, 1);
}

TEST(ViaOnAService, APlainStopDoesNotWaitForAQueuedTask) {
  Inbox strand;
  TimerService timers({.workers = 1});
  timers.after(0s).via(strand.submit()).run(forbidden);
  const Task task = strand.take();
  timers.stop();
  EXPECT_EQ(timers.size(), 0U);
  task();
}

TEST(ViaWithNoThread, RunDueAndAdvanceCountWhatTheyHandOver) {
  Inbox strand;
  TimerLoop loop;
  for (int i = 0; i < 3; ++i) loop.after(0s).via(strand.submit()).run(forbidden);
  loop.post(nothing);
  EXPECT_EQ(loop.run_due(2), 2U);
  EXPECT_EQ(loop.run_due(), 2U);
  EXPECT_EQ(loop.run_due(), 0U);
  EXPECT_FALSE(is_readable(loop.fd()));

  VirtualTimers timers;
  timers.every(1s).via(strand.submit()).run(forbidden);
  timers.run_after(2s, nothing);
  EXPECT_EQ(timers.advance(1min), 2U);
}

TEST(ViaWithNoThread, TakeDueHandsOverWithoutCounting) {
  std::string order;
  Inbox strand;
  std::vector<Task> taken;
  TimerLoop loop;
  loop.after(0s).via(strand.submit()).run([&] { order += 's'; });
  loop.post([&] { order += 't'; });
  loop.after(0s).via(Executor::direct()).run([&] { order += 'd'; });
  EXPECT_EQ(loop.take_due(taken), 1U);
  ASSERT_EQ(taken.size(), 1U);
  ASSERT_FALSE(strand.empty());
  taken[0]();
  strand.take()();
  EXPECT_EQ(order, "dts");
}

}  // namespace
}  // namespace belfry::test
