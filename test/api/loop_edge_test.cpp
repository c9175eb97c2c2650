// A host that watches fd() with EPOLLET hears of each reason for a turn only once. So a turn that
// leaves work behind must make a new edge.

#include <sys/epoll.h>
#include <unistd.h>

#include <cstddef>
#include <vector>

#include "support/captures.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

class AnEdgeTriggeredLoop : public testing::Test {
 protected:
  AnEdgeTriggeredLoop() {
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {}};
    EXPECT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, loop.fd(), &event), 0);
  }
  ~AnEdgeTriggeredLoop() override { close(epoll); }

  /// Only a failure reaches the default limit.
  [[nodiscard]] bool next_edge(int timeout_ms = 20'000) const {
    epoll_event event{};
    return epoll_wait(epoll, &event, 1, timeout_ms) == 1;
  }

  /// Gives the loop one turn for each edge.
  void serve_until(int wanted, std::size_t max = 64) {
    while (runs < wanted) {
      ASSERT_TRUE(next_edge()) << "after " << runs << " runs";
      loop.run_due(max);
    }
  }

  auto count() {
    return [this] { ++runs; };
  }

  int epoll = epoll_create1(EPOLL_CLOEXEC);
  int runs = 0;
  TimerLoop loop;
};

TEST_F(AnEdgeTriggeredLoop, HearsOfEachDeadlineOnEachClockAndThenFallsSilent) {
  loop.every(1ms).at_most(3).run(count());
  loop.run_at(loop.now<std::chrono::system_clock>() + 5ms, count());
  loop.run_at(loop.now<BootClock>() + 7ms, count());
  serve_until(5);
  if (next_edge(0)) loop.run_due();
  EXPECT_FALSE(next_edge(10));
}

TEST_F(AnEdgeTriggeredLoop, HearsAgainWhenATurnLeavesDueRuns) {
  for (int i = 0; i < 100; ++i) loop.run_after(1ms, count());
  serve_until(100, 1);
}

TEST_F(AnEdgeTriggeredLoop, HearsAgainWhenATurnLeavesCommands) {
  on_threads(1, [&](int /*thread*/) {
    for (int i = 0; i < 100'000; ++i) loop.run_after(1h, forbidden);
    loop.post(count());
  });
  serve_until(1);
}

TEST_F(AnEdgeTriggeredLoop, HearsOfEachPostFromAnotherThreadOrACallback) {
  for (int round = 1; round <= 100; ++round) {
    on_threads(1, [&](int /*thread*/) { loop.post([&] { loop.post(count()); }); });
    ASSERT_NO_FATAL_FAILURE(serve_until(round));
  }
}

TEST_F(AnEdgeTriggeredLoop, HearsOfTheNextRunOnceATaskIsCalled) {
  loop.every(1ms).at_most(3).run(count());
  while (runs < 3) {
    ASSERT_TRUE(next_edge());
    std::vector<Task> tasks;
    loop.take_due(tasks);
    for (const Task& task : tasks) task();
  }
}

}  // namespace
}  // namespace belfry::test
