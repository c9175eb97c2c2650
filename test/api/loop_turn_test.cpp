// A loop that other threads flood with commands, and one that its own callback runs again.

#include <functional>
#include <string>
#include <vector>

#include "support/captures.hpp"
#include "support/proc.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

class ALoopsTurn : public testing::Test {
 protected:
  static constexpr int flood = 100'000;

  ALoopsTurn() { EXPECT_FALSE(is_readable(loop.fd())); }

  /// Another thread adds so many timers of an hour, and then a post.
  void add_and_post(int count) {
    on_threads(1, [&](int /*thread*/) {
      for (int i = 0; i < count; ++i) loop.run_after(1h, forbidden);
      loop.post(write('p'));
    });
  }

  std::function<void()> write(char letter) {
    return [this, letter] { order += letter; };
  }

  /// Serves the loop by its descriptor alone. Only a failure reaches the time limit.
  void serve_until(std::string_view expected) {
    while (order != expected) {
      ASSERT_TRUE(is_readable(loop.fd(), 20'000)) << "after \"" << order << '"';
      loop.run_due(64);
    }
  }

  std::string order;
  TimerLoop loop;
};

TEST_F(ALoopsTurn, ThatLeavesCommandsAsksForAnotherUntilAllAreFiled) {
  on_threads(1, [&](int /*thread*/) {
    for (int i = 0; i < flood; ++i) loop.run_after(1h, forbidden);
  });
  EXPECT_EQ(loop.run_due(64), 0U);
  EXPECT_TRUE(is_readable(loop.fd()));
  EXPECT_EQ(loop.next_due(), 0s);
  EXPECT_EQ(loop.timeout_ms(), 0);
  EXPECT_TRUE(is_readable(loop.fd()));
  while (is_readable(loop.fd())) loop.run_due(64);
  EXPECT_GT(loop.next_due(), 1min);
}

TEST_F(ALoopsTurn, ByTheDescriptorReachesAPostBehindAFlood) {
  add_and_post(flood);
  serve_until("p");
}

TEST_F(ALoopsTurn, ByTheTimeoutNeverSleepsOnAPostBehindAFlood) {
  add_and_post(flood);
  while (order.empty()) {
    ASSERT_EQ(loop.timeout_ms(), 0);
    loop.run_due(64);
  }
}

TEST_F(ALoopsTurn, WithoutAMaximumFindsAPostBehindAFlood) {
  add_and_post(flood);
  EXPECT_EQ(loop.run_due(), 1U);
  add_and_post(flood);
  std::vector<Task> tasks;
  EXPECT_EQ(loop.take_due(tasks), 1U);
}

TEST_F(ALoopsTurn, FilesAFewThousandCommandsInTheCall) {
  add_and_post(2000);
  EXPECT_EQ(loop.run_due(64), 1U);
  EXPECT_FALSE(is_readable(loop.fd()));
  for (int i = 0; i < 2000; ++i) loop.run_after(1h, forbidden);
  EXPECT_GT(loop.next_due(), 1min);
}

class ANestedLoop : public ALoopsTurn {
 protected:
  void as_callback(const std::function<void()>& body) {
    loop.post(body);
    EXPECT_GE(loop.run_due(), 1U);
  }
};

TEST_F(ANestedLoop, IsWokenForATimerThatItsCallbackAdds) {
  as_callback([&] {
    loop.post(write('a'));
    serve_until("a");
    loop.run_after(1ms, write('b'));
    serve_until("ab");
  });
}

TEST_F(ANestedLoop, IsWokenForAnotherThreadsAdd) {
  as_callback([&] {
    add_and_post(0);
    serve_until("p");
  });
}

TEST_F(ANestedLoop, IsWokenForATimerFromBeforeTheOuterTurn) {
  loop.post([&] { serve_until("a"); });
  loop.run_after(5ms, write('a'));
  EXPECT_GE(loop.run_due(), 1U);
}

TEST_F(ANestedLoop, RunsWhatTheOuterTurnHadYetToRunOnce) {
  loop.post([&] { serve_until("ab"); });
  loop.post(write('a'));
  loop.post(write('b'));
  loop.run_due();
  EXPECT_EQ(order, "ab");
}

TEST_F(ANestedLoop, IsQuietWhileNothingIsDueAndKnowsItsTimeout) {
  as_callback([&] {
    loop.run_after(1h, forbidden);
    EXPECT_EQ(loop.run_due(), 0U);
    EXPECT_FALSE(is_readable(loop.fd()));
    EXPECT_GT(loop.timeout_ms(), 60'000);
  });
}

TEST_F(ANestedLoop, LeavesTheOuterLoopWorking) {
  as_callback([&] {
    loop.run_due();
    loop.run_after(1ms, write('a'));
  });
  serve_until("a");
  add_and_post(0);
  serve_until("ap");
  EXPECT_FALSE(is_readable(loop.fd()));
}

}  // namespace
}  // namespace belfry::test
