#include <cstddef>
#include <functional>
#include <limits>
#include <string>
#include <thread>
#include <vector>

#include "support/captures.hpp"
#include "support/proc.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

class Loops : public testing::Test {
 protected:
  void post_letters(std::string_view letters) {
    for (const char letter : letters) loop.post([this, letter] { order += letter; });
  }

  /// As a host would: by the descriptor alone.
  void serve_one_run() {
    while (is_readable(loop.fd(), -1) && loop.run_due() == 0) {
    }
  }

  std::string order;
  TimerLoop loop;
};

TEST_F(Loops, RunDueRunsOnItsCallersThreadAndCountsTheRuns) {
  std::thread::id ran_on;
  loop.post([&] { ran_on = std::this_thread::get_id(); });
  loop.post(nothing);
  loop.cancel(loop.post(forbidden));
  loop.run_after(1h, forbidden);
  EXPECT_EQ(loop.run_due(), 2U);
  EXPECT_EQ(ran_on, std::this_thread::get_id());
  EXPECT_EQ(loop.run_due(), 0U);
}

TEST_F(Loops, RunDueStopsAtItsMaximumAndLeavesTheRestDue) {
  loop.cancel(loop.post(forbidden));
  post_letters("abc");
  EXPECT_EQ(loop.run_due(0), 0U);
  EXPECT_EQ(loop.run_due(2), 2U);
  EXPECT_EQ(order, "ab");
  EXPECT_TRUE(is_readable(loop.fd()));
  EXPECT_EQ(loop.timeout_ms(), 0);
  EXPECT_EQ(loop.run_due(), 1U);
  EXPECT_FALSE(is_readable(loop.fd()));
}

TEST_F(Loops, RunDueRunsEachTimerOnceAtMostAndNoneThatItAdds) {
  std::function<void()> repost = [&] { loop.post(repost); };
  repost();
  loop.after(0s).every(1ns, Repeat::catch_up).run(nothing);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(loop.run_due(), 2U);
    EXPECT_TRUE(is_readable(loop.fd()));
  }
}

TEST_F(Loops, TheDescriptorIsQuietWhileNothingIsDue) {
  EXPECT_FALSE(is_readable(loop.fd()));
  loop.run_after(1h, forbidden);
  loop.run_after(1ms, nothing);
  serve_one_run();
  EXPECT_FALSE(is_readable(loop.fd(), 20));
}

TEST_F(Loops, TheDescriptorStaysReadableUntilItIsServed) {
  loop.run_after(1ms, nothing);
  ASSERT_TRUE(is_readable(loop.fd(), -1));
  static_cast<void>(loop.next_due());
  EXPECT_TRUE(is_readable(loop.fd()));
}

TEST_F(Loops, AnotherThreadsAddOrMoveWakesAWaitingHost) {
  const TimerId far = loop.run_after(1h, [this] { order += 'b'; });
  loop.run_due();
  for (const bool move : {false, true}) {
    const BlockingCall host([&] { serve_one_run(); });
    ASSERT_TRUE(host.blocks());
    if (move) {
      loop.reset(far, 1ms);
    } else {
      post_letters("a");
    }
  }
  EXPECT_EQ(order, "ab");
}

TEST_F(Loops, NoWakeupIsLostToAnAddJustAsTheHostGoesToSleep) {
  constexpr int rounds = repeats(5000);
  Count runs = 0;
  const BlockingCall producer([&] {
    for (int round = 1; round <= rounds; ++round) {
      loop.run_after(round % 7 * 3us, [&] { ++runs; });
      eventually([&] { return runs == round; });
    }
  });
  while (runs < rounds) serve_one_run();
  EXPECT_EQ(loop.size(), 0U);
}

TEST_F(Loops, TakeDueAppendsTheRunsInOrderAndRunsNone) {
  std::vector<Task> tasks(1);
  post_letters("abc");
  loop.run_after(1h, forbidden);
  EXPECT_EQ(loop.take_due(tasks), 3U);
  EXPECT_EQ(loop.take_due(tasks), 0U);
  EXPECT_EQ(tasks.size(), 4U);
  EXPECT_EQ(order, "");
  EXPECT_FALSE(is_readable(loop.fd()));
  for (const Task& task : tasks) task();
  EXPECT_EQ(order, "abc");
}

TEST_F(Loops, ATaskThatRunsElsewhereRearmsItsTimerAndWakesTheHost) {
  std::vector<Task> tasks;
  loop.after(0s).every(1ms).run([this] { order += 'a'; });
  ASSERT_EQ(loop.take_due(tasks), 1U);
  on_threads(1, [&](int /*thread*/) { tasks[0](); });
  serve_one_run();
  EXPECT_EQ(order, "aa");
}

TEST_F(Loops, NextDueIsEmptyOnlyWhenNothingIsPending) {
  EXPECT_FALSE(loop.next_due());
  EXPECT_EQ(loop.timeout_ms(), -1);
  const TimerId id = loop.run_after(infinite, forbidden);
  EXPECT_TRUE(loop.next_due());
  loop.cancel(id);
  EXPECT_FALSE(loop.next_due());
  EXPECT_EQ(loop.timeout_ms(), -1);
}

TEST_F(Loops, NextDueFollowsTheFirstTimerOfAnyClock) {
  const auto next_hour = [&] { return std::chrono::round<std::chrono::hours>(*loop.next_due()); };
  const TimerId steady = loop.run_after(4h, forbidden);
  EXPECT_EQ(next_hour(), 4h);
  const TimerId wall = loop.run_at(WallClock::now() + 3h, forbidden);
  EXPECT_EQ(next_hour(), 3h);
  const TimerId boot = loop.run_at(BootClock::now() + 2h, forbidden);
  EXPECT_EQ(next_hour(), 2h);
  loop.cancel(boot);
  EXPECT_EQ(next_hour(), 3h);
  loop.cancel(wall);
  loop.reset(steady, 9h);
  EXPECT_EQ(next_hour(), 9h);
  loop.post(nothing);
  EXPECT_EQ(loop.next_due(), 0s);
}

TEST_F(Loops, TheTimeoutIsRoundedUpAndClamped) {
  loop.run_after(1000h, forbidden);
  EXPECT_EQ(loop.timeout_ms(), std::numeric_limits<int>::max());
  for (int i = 0; i < 20; ++i) {
    const TimePoint deadline = Clock::now() + 1h + i * 50us;
    const ScopedTimer timer = loop.at(deadline).run_scoped(forbidden);
    const std::chrono::milliseconds timeout(loop.timeout_ms());
    EXPECT_GE(Clock::now() + timeout, deadline);
    EXPECT_LE(timeout, 1h + 1ms);
  }
}

TEST_F(Loops, ACallbacksExceptionDoesNotLeaveRunDue) {
  loop.post([] { throw 1; });
  post_letters("a");
  testing::internal::CaptureStderr();
  EXPECT_EQ(loop.run_due(), 2U);
  EXPECT_NE(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(order, "a");
}

TEST_F(Loops, APostponementToATimeThatHasPassedTooLeavesNoRunBehind) {
  const TimePoint first = Clock::now() + 20ms;
  const TimerId moved = loop.at(first).priority(Priority::high).run(nothing);
  for (int i = 0; i < 1000; ++i) loop.run_at(first + 2ms, nothing);
  static_cast<void>(loop.next_due());
  ASSERT_TRUE(loop.reset(moved, first + 1ms));
  let_time_pass(30ms);
  EXPECT_EQ(loop.run_due(), 1001U);
}

}  // namespace
}  // namespace belfry::test
