#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "support/captures.hpp"
#include "support/proc.hpp"
#include "support/service.hpp"

namespace belfry::test {
namespace {

static_assert(std::is_copy_constructible_v<Task> && std::is_nothrow_invocable_v<const Task&>);

class Tasks : public testing::Test {
 protected:
  std::function<void()> count() {
    return [this] { ++runs; };
  }

  Count runs = 0;
  Count deaths = 0;
  Inbox inbox;
  std::unique_ptr<TimerService> timers = std::make_unique<TimerService>(inbox.as_executor());
};

TEST_F(Tasks, RunOnTheThreadThatCallsThem) {
  std::thread::id ran_on;
  timers->run_after(1ms, [&] { ran_on = std::this_thread::get_id(); });
  inbox.take()();
  EXPECT_EQ(ran_on, std::this_thread::get_id());
  EXPECT_EQ(timers->size(), 0U);
}

TEST_F(Tasks, AreHandedOutInOrder) {
  std::string order;
  for (const char letter : {'a', 'b', 'c'}) timers->post([&order, letter] { order += letter; });
  for (int i = 0; i < 3; ++i) inbox.take()();
  EXPECT_EQ(order, "abc");
}

TEST_F(Tasks, OnlyTheFirstCallOfAnyCopyRuns) {
  timers->every(1ns, Repeat::catch_up).run(count());
  const Task first = inbox.take();
  on_threads(4, [copy = first](int /*thread*/) { copy(); });
  const Task second = inbox.take();
  first();
  EXPECT_EQ(runs, 1);
  second();
  EXPECT_EQ(runs, 2);
}

TEST_F(Tasks, DroppingOneCopyChangesNothing) {
  timers->post(count());
  std::vector<Task> copies(2, inbox.take());
  await_dispatch(*timers);
  copies.pop_back();
  copies.front()();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(timers->stats().missed, 0U);
}

TEST_F(Tasks, ADroppedLastRunEndsTheTimer) {
  timers->post([mortal = Mortal(deaths)] { forbidden(); });
  inbox.take();
  eventually([&] { return deaths == 1; });
  const Stats stats = timers->stats();
  EXPECT_EQ(stats.missed, 1U);
  EXPECT_EQ(stats.cancelled, 1U);
  EXPECT_EQ(stats.runs, 0U);
}

TEST_F(Tasks, ADroppedEarlierRunIsMissedAndTheTimerGoesOn) {
  timers->every(1ms, Repeat::catch_up).run(count());
  inbox.take();
  inbox.take()();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(timers->stats().missed, 1U);
  EXPECT_EQ(timers->size(), 1U);
}

TEST_F(Tasks, DoNothingOnceTheTimerIsCancelledOrMoved) {
  for (const bool call : {true, false}) {
    const TimerId cancelled = timers->post(forbidden);
    const TimerId moved = timers->post(forbidden);
    const std::vector tasks{inbox.take(), inbox.take()};
    EXPECT_EQ(timers->cancel(cancelled), CancelResult::cancelled);
    EXPECT_TRUE(timers->reset(moved, 1h));
    for (const Task& task : tasks) {
      if (call) task();
    }
  }
  EXPECT_EQ(timers->size(), 2U);
  EXPECT_EQ(timers->stats().missed, 0U);
}

TEST_F(Tasks, AnOldOneDoesNotStandForTheMovedRun) {
  const TimerId id = timers->post(count());
  const Task old = inbox.take();
  timers->reset(id, 0s);
  const Task fresh = inbox.take();
  old();
  EXPECT_EQ(runs, 0);
  fresh();
  EXPECT_EQ(runs, 1);
}

TEST_F(Tasks, DoNothingOnceTheSchedulerIsStoppedOrDestroyed) {
  for (int i = 0; i < 4; ++i) timers->post([mortal = Mortal(deaths)] { forbidden(); });
  std::vector tasks{inbox.take(), inbox.take(), inbox.take(), inbox.take()};
  timers->stop();
  EXPECT_EQ(deaths, 4);
  tasks[0]();
  tasks.pop_back();
  EXPECT_EQ(timers->stats().missed, 0U);
  timers.reset();
  tasks[1]();
  tasks.clear();
  Task()();
  EXPECT_EQ(deaths, 4);
}

TEST_F(Tasks, StopWaitsForOneThatIsRunning) {
  Gate gate;
  timers->post([&] { gate.pass(); });
  const BlockingCall runner(inbox.take());
  gate.await_arrival();
  const BlockingCall stopper([&] { timers->stop(); });
  EXPECT_TRUE(stopper.blocks());
  gate.open();
}

TEST_F(Tasks, StopWithRunDueWaitsForTheExecutor) {
  timers->post(count());
  const BlockingCall stopper([&] { timers->stop(Stop::run_due); });
  eventually([&] { return timers->stopped(); });
  EXPECT_TRUE(stopper.blocks());
  inbox.take()();
  EXPECT_EQ(runs, 1);
}

TEST_F(Tasks, MayDestroyTheService) {
  timers->run_every(1ms, [&, mortal = Mortal(deaths)] { timers.reset(); });
  inbox.take()();
  EXPECT_EQ(deaths, 1);
}

TEST(Executor, TakesThePlaceOfThePool) {
  Strings threads;
  std::string ran_on;
  TimerService timers(
      {.workers = 4,
       .executor = [](Task task) { task(); },
       .on_thread_start = [&](std::string_view name) { threads.emplace_back(name); }});
  timers.post([&] { ran_on = this_thread_name(); });
  timers.stop(Stop::run_due);
  EXPECT_EQ(threads, Strings{"belfry-timer"});
  EXPECT_EQ(ran_on, "belfry-timer");
}

TEST(Executor, WhatItThrowsGoesToOnErrorAndTheTimerGoesOn) {
  Strings errors;
  std::vector<TimerId> culprits;
  const auto fails_once = [&](Task task) {
    if (errors.empty()) throw std::runtime_error("queue is full");
    task();
  };
  const auto on_error = [&](TimerId id, std::exception_ptr error) {
    culprits.push_back(id);
    errors.push_back(message_of(error));
  };
  TimerService timers({.executor = fails_once, .on_error = on_error});
  const TimerId id = timers.run_every(1ms, [](Tick& /*tick*/) { throw std::range_error("ran"); });
  eventually([&] { return timers.stats().runs > 0; });
  timers.stop();
  ASSERT_GE(errors.size(), 2U);
  EXPECT_EQ(errors[0], "queue is full");
  EXPECT_EQ(errors[1], "ran");
  EXPECT_EQ(culprits[0], id);
}

TEST(Executor, IsRefusedByTheDriversWithNoThread) {
  const Options options{.executor = [](Task task) { task(); }};
  EXPECT_TRUE(refuses("executor", [&] { const TimerLoop loop(options); }));
  EXPECT_TRUE(refuses("executor", [&] { const VirtualTimers timers(options); }));
}

}  // namespace
}  // namespace belfry::test
