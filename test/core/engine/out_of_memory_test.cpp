#include <array>
#include <cstddef>
#include <functional>
#include <new>
#include <stop_token>
#include <vector>

#include "core/calls.hpp"
#include "support/captures.hpp"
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

}  // namespace
}  // namespace belfry::test
