#include <belfry/belfry.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <exception>
#include <functional>
#include <new>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include "core/calls.hpp"
#include "support/captures.hpp"
#include "support/proc.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

bool runs_out(int allowed, const std::function<void()>& action) {
  try {
    with_allocations(allowed, action);
  } catch (const std::bad_alloc&) {
    return true;
  }
  return false;
}

// A thread's first add, of a timer that needs every kind of storage; each allocation fails in turn.
TEST(OutOfMemory, AnAddThrowsAndAddsNothing) {
  int allowed = 0;
  for (bool failed = true; failed; ++allowed) {
    Count deaths = 0;
    const std::stop_source source;
    VirtualTimers timers({.max_timers = 1});
    const Schedule schedule = timers.every(1s).at_most(1).stop_on(source.get_token());
    failed = runs_out(allowed, [&] {
      schedule.try_run([](Mortal&, std::array<char, 64>&) {}, Mortal(deaths),
                       std::array<char, 64>());
    });
    EXPECT_EQ(timers.advance(1s), failed ? 0U : 1U);
    EXPECT_EQ(timers.stats().added, failed ? 0U : 1U);
    EXPECT_EQ(deaths, 1);
    schedule.run(nothing);
    EXPECT_EQ(timers.advance(1s), 1U);
  }
  EXPECT_GT(allowed, 3);
}

TEST(OutOfMemory, AThreadThatNeverCalledBeforeCanCancelAndMove) {
  VirtualTimers timers;
  const TimerId cancelled = timers.run_after(1s, forbidden);
  const TimerId moved = timers.run_after(1h, nothing);
  timers.advance(0s);
  CancelResult result = CancelResult::gone;
  on_threads(1, [&](int /*thread*/) {
    with_allocations(0, [&] {
      result = timers.cancel(cancelled);
      timers.reset(moved, 1s);
    });
  });
  EXPECT_EQ(result, CancelResult::cancelled);
  EXPECT_EQ(timers.advance(1s), 1U);
  EXPECT_EQ(timers.size(), 0U);
}

TEST(OutOfMemory, EveryAcceptedTimerRunsAndNoneEarly) {
  VirtualTimers timers;
  std::size_t accepted = 0;
  const auto add = [&] {
    timers.run_after(1s, nothing);
    ++accepted;
  };
  for (int i = 0; i < 5000; ++i) add();
  EXPECT_TRUE(runs_out(0, [&] {
    for (int i = 0; i < 1'000'000; ++i) add();
  }));
  std::size_t early = 0;
  std::size_t due = 0;
  with_allocations(0, [&] {
    early = timers.advance(1s - 1ns);
    due = timers.advance(1ns);
  });
  EXPECT_EQ(early, 0U);
  EXPECT_EQ(due, accepted);
}

TEST(OutOfMemory, WhatTakeDueCouldNotAppendIsStillDue) {
  TimerLoop loop;
  for (int i = 0; i < 10; ++i) loop.post(nothing);
  std::vector<Task> tasks;
  int allowed = 0;
  while (runs_out(allowed, [&] { loop.take_due(tasks); })) ++allowed;
  for (const Task& task : tasks) task();
  EXPECT_GT(allowed, 0);
  EXPECT_EQ(loop.stats().runs, 10U);
}

/// Fails each allocation of `attempt` in turn, on a new scheduler that has room for one timer. An
/// attempt that failed must have added nothing and taken no room.
void fail_each_allocation(const std::function<void(VirtualTimers&, Mortal)>& attempt) {
  int allowed = 0;
  for (bool failed = true; failed; ++allowed) {
    SCOPED_TRACE(allowed);
    Count deaths = 0;
    VirtualTimers timers({.max_timers = 1});
    failed = runs_out(allowed, [&] { attempt(timers, Mortal(deaths)); });
    EXPECT_EQ(timers.stats().added, failed ? 0U : 1U);
    EXPECT_EQ(timers.stats().runs + timers.advance(1h), failed ? 0U : 1U);
    EXPECT_EQ(deaths, 1);
    timers.run_every(1h, nothing);
    EXPECT_EQ(timers.advance(1h), 1U);
  }
  EXPECT_GT(allowed, 2);
}

TEST(OutOfMemory, MakeTimerThrowsAndAddsNothingOrGivesATimerThatWorks) {
  fail_each_allocation([](VirtualTimers& timers, Mortal mortal) {
    Timer timer = timers.after(1s).make_timer([](Mortal&, std::array<char, 64>&) {},
                                              std::move(mortal), std::array<char, 64>());
    EXPECT_TRUE(timer.arm());
    timers.advance(1s);
  });
}

TEST(OutOfMemory, AGroupOrItsMemberThrowsAndNothingJoins) {
  fail_each_allocation([](VirtualTimers& timers, Mortal mortal) {
    TimerGroup group(timers);
    try {
      timers.after(1s).in(group).run([](Mortal&) {}, std::move(mortal));
    } catch (const std::bad_alloc&) {
      EXPECT_EQ(group.size(), 0U);
      throw;
    }
    timers.advance(1s);
  });
}

TEST(OutOfMemory, ACalendarThrowsAndAddsNothing) {
  fail_each_allocation([](VirtualTimers& timers, Mortal mortal) {
    const auto next = [gap = std::vector<Duration>{1s}](WallTime after) { return after + gap[0]; };
    timers.calendar(next).at_most(1).run([](Mortal&) {}, std::move(mortal));
  });
}

TEST(OutOfMemory, AnExecutorThrowsAndAddsNothing) {
  fail_each_allocation([](VirtualTimers& timers, Mortal mortal) {
    timers.after(1s).via([](Task task) { task(); }).run([](Mortal&) {}, std::move(mortal));
  });
}

TEST(OutOfMemory, TheCInterfaceGivesEnomemAndNoIdAndDoesNotRelease) {
  belfry_timers* loop = nullptr;
  with_allocations(0, [&] { EXPECT_EQ(belfry_loop_new(&loop), -ENOMEM); });
  ASSERT_EQ(belfry_loop_new(&loop), 0);
  int calls = 0;
  belfry_fn* const count = [](void* arg) { ++*static_cast<int*>(arg); };
  belfry_id id = 1;
  int result = 0;
  with_allocations(0, [&] { result = belfry_run_after(loop, 0, count, count, &calls, &id); });
  EXPECT_EQ(result, -ENOMEM);
  EXPECT_EQ(id, 0U);
  EXPECT_EQ(belfry_loop_run_due(loop, 1), 0U);
  belfry_free(loop);
  EXPECT_EQ(calls, 0);
}

TEST(OutOfMemory, AThreadThatNeverCalledBeforeCanArmDisarmAndClose) {
  VirtualTimers timers;
  TimerGroup group(timers);
  for (int i = 0; i < 1000; ++i) timers.after(1s).in(group).run(forbidden);
  Timer armed = timers.after(1s).make_timer(nothing);
  Timer disarmed = timers.after(1s).make_timer(forbidden);
  Timer ended = timers.make_timer(forbidden);
  disarmed.arm();
  timers.advance(0s);
  std::size_t closed = 0;
  on_threads(1, [&](int /*thread*/) {
    with_allocations(0, [&] {
      armed.arm();
      disarmed.disarm_and_wait();
      ended = {};
      closed = group.close_and_wait();
    });
  });
  EXPECT_EQ(closed, 1000U);
  EXPECT_EQ(timers.advance(1s), 1U);
  EXPECT_EQ(timers.size(), 2U);
}

TEST(OutOfMemory, NoArmIsLostWhenTheQueueCannotGrow) {
  VirtualTimers timers;
  std::vector<Timer> idle(20'000);
  for (Timer& timer : idle) timer = timers.after(1s).make_timer(nothing);
  timers.advance(0s);
  on_threads(1, [&](int /*thread*/) {
    timers.cancel(timers.run_after(1h, forbidden));
    with_allocations(0, [&] {
      for (Timer& timer : idle) timer.arm();
    });
  });
  EXPECT_EQ(timers.advance(1s - 1ns), 0U);
  EXPECT_EQ(timers.advance(1ns), idle.size());
}

TEST(OutOfMemory, ARunForWhichNoTaskCanBeMadeIsSubmittedLater) {
  for (int allowed = 0; allowed < 12; ++allowed) {
    SCOPED_TRACE(allowed);
    int runs = 0;
    const Options quiet{.on_error = [](TimerId, std::exception_ptr) {}};
    TimerLoop loop(quiet);
    VirtualTimers timers(quiet);
    const Executor at_once([](Task task) { task(); });
    for (int i = 0; i < 10; ++i) {
      loop.after(0s).via(at_once).run([&] { ++runs; });
      timers.after(0s).via(at_once).run([&] { ++runs; });
    }
    runs_out(allowed, [&] { loop.run_due(); });
    runs_out(allowed, [&] { timers.advance(0s); });
    EXPECT_TRUE(loop.size() == 0 || is_readable(loop.fd(), -1));
    loop.run_due();
    timers.advance(0s);
    EXPECT_EQ(runs, 20);
  }
}

TEST(OutOfMemory, AServiceSubmitsARunOnceItsTimerThreadHasMemoryAgain) {
  Count runs = 0;
  TimerService timers({.workers = 1, .on_thread_start = [](std::string_view name) {
                         if (name.ends_with("timer")) fail_next_allocations(20);
                       }});
  const Schedule routed = timers.after(0s).via([](Task task) { task(); });
  for (int i = 0; i < 10; ++i) routed.run([&] { ++runs; });
  eventually([&] { return runs == 10; });
  EXPECT_EQ(timers.stats().missed, 0U);
}

TEST(OutOfMemory, TrimLosesNoTimerAndRevivesNoId) {
  for (int allowed = 0; allowed < 4; ++allowed) {
    SCOPED_TRACE(allowed);
    VirtualTimers timers;
    std::vector<TimerId> ids(20'000);
    for (TimerId& id : ids) id = timers.run_every(1s, nothing);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i % 1000 != 0) timers.cancel(ids[i]);
    }
    runs_out(allowed, [&] { timers.trim(); });
    for (std::size_t i = 0; i < ids.size(); ++i) timers.run_every(1s, nothing);
    EXPECT_EQ(timers.advance(1s), ids.size() + 20);
    for (const TimerId id : ids) timers.cancel(id);
    EXPECT_EQ(timers.size(), ids.size());
  }
}

}  // namespace
}  // namespace belfry::test
