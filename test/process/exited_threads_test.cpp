// Threads that have exited leave their counts and their timers behind, and nothing else.

#include <malloc.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <latch>
#include <mutex>
#include <string>
#include <thread>

#include "support/memory.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

/// Runs `body` on so many threads, one at a time. None exits until all are done.
void in_turn_on_live_threads(int threads, const std::function<void()>& body) {
  std::mutex turn;
  std::latch done(threads);
  on_threads(threads, [&](int /*thread*/) {
    {
      const std::lock_guard lock(turn);
      body();
    }
    done.arrive_and_wait();
  });
}

// Each thread has a thread state, a histogram, and a producer queue of each class.
TEST(ExitedThreads, KeepNoMemoryAndLeaveALoopQuiet) {
  if (BELFRY_SANITIZED) GTEST_SKIP() << "a sanitizer's own memory would be counted";
  constexpr int threads = 200;
  const auto visit = [](TimerLoop& loop) {
    in_turn_on_live_threads(threads, [&] {
      for (int i = 0; i < 8500; ++i) loop.post(nothing);
      while (loop.size() != 0) loop.run_due();
    });
    loop.trim();
  };
  TimerLoop other;
  visit(other);  // for the C library's own stacks and arenas
  TimerLoop loop;
  loop.post(nothing);
  loop.run_due();
  const std::int64_t baseline = resident_baseline();
  visit(loop);
  EXPECT_LE(resident_baseline() - baseline, 500'000) << "the histograms alone take 1.5 MB";
  EXPECT_EQ(loop.timeout_ms(), -1);
}

// malloc may keep what threads have freed, so a backlog must not come from there.
TEST(ExitedThreads, LeaveLittleOfTheirBacklogsWithMalloc) {
  if (BELFRY_SANITIZED) GTEST_SKIP() << "a sanitizer has its own malloc";
  TimerLoop loop;
  const auto burst = [&] {
    for (int i = 0; i < 8000; ++i) loop.post(nothing);
    while (loop.size() != 0) loop.run_due();
  };
  burst();
  std::jthread([&] {
    loop.post(nothing);
    loop.run_due();
    const std::size_t before = mallinfo2().uordblks;
    burst();
    EXPECT_LE(mallinfo2().uordblks, before + 8000) << "its commands take 32 KB";
  }).join();
}

TEST(ExitedThreads, PileUpNoLanesWhileNobodyReadsTheirCommands) {
  if (BELFRY_SANITIZED) GTEST_SKIP() << "a sanitizer's own memory would be counted";
  constexpr int threads_at_once = 8;
  constexpr int rounds = 250;
  TimerLoop loop;
  const auto add = [&] { loop.run_after(1h, forbidden); };
  in_turn_on_live_threads(threads_at_once, add);
  const std::int64_t baseline = resident_baseline();
  for (int round = 0; round < rounds; ++round) in_turn_on_live_threads(threads_at_once, add);
  EXPECT_LE((resident_baseline() - baseline) / rounds / threads_at_once, 500)
      << "a producer queue takes over 2 KB";
}

TEST(ExitedThreads, StayInTheStatistics) {
  VirtualTimers timers;
  in_turn_on_live_threads(5, [&] {
    timers.cancel(timers.post(forbidden));
    timers.run_after(1h, forbidden);
    timers.post(nothing);
    timers.stall(1s);
    timers.advance(0s);
  });
  timers.post(forbidden);
  const Stats stats = timers.stats();
  EXPECT_EQ(stats.added, 16U);
  EXPECT_EQ(stats.cancelled, 5U);
  EXPECT_EQ(stats.finished, 5U);
  EXPECT_EQ(stats.lateness.count(), 5U);
  EXPECT_EQ(stats.lateness.sum(), 5s);
  EXPECT_EQ(timers.size(), 6U);
}

TEST(ExitedThreads, HaveTheirPostsRunBeforeThoseOfLaterThreads) {
  VirtualTimers timers;
  std::string order;
  for (const std::string letters : {"abc", "de", "f"}) {
    std::jthread([&] {
      for (const char letter : letters) timers.post([&order, letter] { order += letter; });
    }).join();
  }
  timers.advance(0s);
  EXPECT_EQ(order, "abcdef");
}

}  // namespace
}  // namespace belfry::test
