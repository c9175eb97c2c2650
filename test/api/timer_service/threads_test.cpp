#include <algorithm>
#include <exception>
#include <latch>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/captures.hpp"
#include "support/proc.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

using Names = std::multiset<std::string>;

Names names_of_threads(Options options) {
  std::mutex mutex;
  Names names;
  options.on_thread_start = [&](std::string_view name) {
    EXPECT_EQ(name, this_thread_name());
    const std::lock_guard lock(mutex);
    names.emplace(name);
  };
  TimerService(options).stop();
  return names;
}

TEST(Threads, AreNamedAndEachCallsTheHookOnce) {
  EXPECT_EQ(names_of_threads({.workers = 2}), (Names{"belfry-timer", "belfry-w0", "belfry-w1"}));
  EXPECT_EQ(names_of_threads({.workers = 0, .name = "rpc"}), Names{"rpc-timer"});
}

TEST(Threads, ALongPrefixIsCutToFit) {
  EXPECT_EQ(names_of_threads({.workers = 1, .name = "a-very-long-service-name"}),
            (Names{"a-very-lo-timer", "a-very-long--w0"}));
}

TEST(Threads, TheDefaultIsAWorkerForEachUsableCpuWithinTwoToEight) {
  EXPECT_EQ(default_workers(), std::clamp(usable_cpus(), 2U, 8U));
  EXPECT_EQ(names_of_threads({}).size(), default_workers() + 1);
  on_threads(1, [for_the_process = default_workers()](int /*thread*/) {
    pin_to_one_cpu();
    EXPECT_EQ(default_workers(), for_the_process);
  });
}

TEST(Threads, CallbacksRunOnAWorkerOrWithNoneOnTheTimerThread) {
  for (const unsigned workers : {0U, 1U}) {
    std::string ran_on;
    TimerService timers({.workers = workers});
    timers.post([&] { ran_on = this_thread_name(); });
    timers.stop(Stop::run_due);
    EXPECT_EQ(ran_on, workers == 0 ? "belfry-timer" : "belfry-w0");
  }
}

TEST(Threads, TheHookComesBeforeAnyCallback) {
  static thread_local bool greeted = false;
  TimerService timers({.on_thread_start = [](std::string_view /*name*/) { greeted = true; }});
  for (int i = 0; i < 100; ++i) timers.post([] { EXPECT_TRUE(greeted); });
  timers.stop(Stop::run_due);
  EXPECT_EQ(timers.stats().runs, 100U);
}

TEST(Threads, WhatTheHookThrowsGoesToOnErrorAndTheThreadLives) {
  Count errors = 0;
  const auto on_error = [&](TimerId id, std::exception_ptr error) {
    EXPECT_FALSE(id);
    EXPECT_EQ(message_of(error), "no affinity");
    ++errors;
  };
  const auto hook = [](std::string_view /*name*/) { throw std::runtime_error("no affinity"); };
  TimerService timers({.workers = 1, .on_error = on_error, .on_thread_start = hook});
  timers.post(nothing);
  timers.stop(Stop::run_due);
  EXPECT_EQ(errors, 2);
  EXPECT_EQ(timers.stats().errors, 2U);
  EXPECT_EQ(timers.stats().runs, 1U);
}

TEST(Threads, ATimerOutlivesTheThreadThatAddedIt) {
  std::latch done(20);
  TimerService timers;
  for (int i = 0; i < 20; ++i) {
    on_threads(1, [&](int /*thread*/) { timers.run_after(2ms, [&] { done.count_down(); }); });
  }
  done.wait();
  EXPECT_EQ(timers.stats().added, 20U);
}

TEST(Threads, AThreadLocalsDestructorMayAddAndCancel) {
  TimerService timers;
  on_threads(1, [&](int /*thread*/) {
    static thread_local const auto last_words = on_destruction([&] {
      EXPECT_EQ(timers.cancel(timers.run_after(1h, forbidden)), CancelResult::cancelled);
      timers.post(nothing);
    });
    timers.post(nothing);
  });
  timers.stop(Stop::run_due);
  EXPECT_EQ(timers.stats().runs, 2U);
}

}  // namespace
}  // namespace belfry::test
