#include <gtest/gtest.h>

#include <latch>
#include <sstream>
#include <stdexcept>

#include "application.hpp"

namespace {
#include "production.inc"

namespace overload {
TEST(overload, ACallBeyondTheLimitIsRefused) {
  belfry::TimerService timers = make_bounded();
  const auto call = std::make_shared<Call>();
  for (int i = 0; i < 10'000; ++i) ASSERT_TRUE(admit(timers, call));
  EXPECT_FALSE(admit(timers, call));
}

TEST(overload, WhatACallbackThrowsIsReported) {
  Scene scene;
  std::future<void> error = scene.error.get_future();
  belfry::TimerService timers = make_bounded();
  timers.post([] { throw std::range_error("too far"); });
  EXPECT_THROW(error.get(), std::range_error);
}
}  // namespace overload

namespace watchdog {
TEST(watchdog, SeesThatEveryWorkerIsStuckAndThatTheyRecover) {
  std::atomic<bool> healthy = false;
  std::latch stuck(2);
  std::latch release(1);
  belfry::TimerService timers({.workers = 2});
  const belfry::ScopedTimer watchdog = start_watchdog(timers, 20ms, healthy);
  EXPECT_TRUE(eventually([&] { return healthy.load(); }));
  for (int worker = 0; worker < 2; ++worker) {
    timers.post([&] {
      stuck.count_down();
      release.wait();
    });
  }
  stuck.wait();
  EXPECT_TRUE(eventually([&] { return !healthy; }));
  release.count_down();
  EXPECT_TRUE(eventually([&] { return healthy.load(); }));
}
}  // namespace watchdog

namespace stuck_callback {
TEST(stuck_callback, OnlyTheRunningTimerIsPrintedByItsLabel) {
  Scene scene;
  std::latch release(1);
  scene.work = [&release] { release.wait(); };
  belfry::TimerService timers;
  timers.after(1h).label("waiting").run(flush);
  start_flushing(timers);
  std::ostringstream out;
  EXPECT_TRUE(eventually([&] {
    print_stuck(timers, 10ms, out);
    return !out.str().empty();
  }));
  release.count_down();
  EXPECT_TRUE(out.str().starts_with("flush the cache has run for ")) << out.str();
  EXPECT_EQ(out.str().find("waiting"), std::string::npos);
}
}  // namespace stuck_callback

namespace leak {
void forget_a_timeout(belfry::Scheduler& timers) {
  timers.run_after(1h, [] {});
}

TEST(leak, TimersAreCountedByLabelOrByWhereTheirLambdaWasWritten) {
  belfry::VirtualTimers timers;
  timers.every(1s).label("heartbeat").run([] {});
  for (int i = 0; i < 3; ++i) forget_a_timeout(timers);
  std::map<std::string, int> counts = count_by_name(timers);
  EXPECT_EQ(counts["heartbeat"], 1);
  counts.erase("heartbeat");
  ASSERT_EQ(counts.size(), 1U);
  const auto& [name, count] = *counts.begin();
  EXPECT_EQ(count, 3);
  // g++ names the function, and clang the file.
  EXPECT_TRUE(name.find("forget_a_timeout") != std::string::npos ||
              name.find("production_test.cpp") != std::string::npos)
      << name;
}
}  // namespace leak

namespace stop_for {
void shut_down_with_a_stuck_callback() {
  std::latch started(1);
  std::latch never(1);
  belfry::TimerService timers;
  timers.after(1h).label("waiting").run([] {});
  timers.after(0s).label("the upload").run([&] {
    started.count_down();
    never.wait();
  });
  started.wait();
  shut_down(timers, 10ms);
}

TEST(stop_for, NamesAStuckCallbackAndExits) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(shut_down_with_a_stuck_callback(), testing::ExitedWithCode(1),
              "^the upload is stuck\n$");
}

TEST(stop_for, ReturnsWhenNothingIsStuck) {
  belfry::TimerService timers;
  timers.run_after(1h, [] {});
  shut_down(timers, 1min);
  EXPECT_TRUE(timers.stopped());
  EXPECT_EQ(timers.size(), 0U);
}
}  // namespace stop_for

namespace expiring_cache {
TEST(expiring_cache, OfAMillionKeysOnlyThoseInUseOutlastTenMinutes) {
  constexpr int keys = 1'000'000;
  belfry::VirtualTimers timers;
  Cache cache(timers);
  for (int key = 0; key < keys; ++key) cache.put(key, "old");
  timers.advance(10min - 1ns);
  EXPECT_EQ(cache.get(1), "old");
  cache.put(2, "new");
  EXPECT_EQ(timers.size(), std::size_t{keys});

  EXPECT_EQ(timers.advance(1ns), std::size_t{keys} - 2);
  EXPECT_EQ(cache.get(0), std::nullopt);
  EXPECT_EQ(cache.get(1), "old");
  EXPECT_EQ(cache.get(2), "new");

  EXPECT_EQ(timers.advance(10min), 2U);
  EXPECT_EQ(cache.get(1), std::nullopt);
}

TEST(expiring_cache, AKeyThatHasExpiredCanBePutAgain) {
  belfry::VirtualTimers timers;
  Cache cache(timers);
  cache.put(1, "old");
  timers.advance(10min);
  cache.put(1, "new");
  timers.advance(9min);
  EXPECT_EQ(cache.get(1), "new");
}

TEST(expiring_cache, ItsTimersEndWithIt) {
  belfry::VirtualTimers timers;
  {
    Cache cache(timers);
    cache.put(1, "value");
    EXPECT_EQ(timers.size(), 1U);
  }
  EXPECT_EQ(timers.size(), 0U);
}
}  // namespace expiring_cache

namespace trim {
TEST(trim, GivesBackMostOfASpike) {
  constexpr std::size_t spike = 100'000;
  constexpr std::size_t least_bytes_of_a_timer = 64;
  Scene scene;
  trim_now_and_then(scene.timers);
  for (std::size_t i = 0; i < spike; ++i) scene.timers.run_after(1s, [] {});
  scene.timers.advance(10min);
  EXPECT_GE(scene.bytes_trimmed, spike * least_bytes_of_a_timer * 4 / 5);
  EXPECT_EQ(scene.timers.size(), 1U);
}
}  // namespace trim

}  // namespace
