#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <string>

#include "process/child.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

// In a child, so that this process never has the threads of shared().
TEST(Shared, IsOneServiceThatStartsOnFirstUse) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    EXPECT_TRUE(threads_named("belfry-").empty());
    std::array<Scheduler*, 4> seen{};
    on_threads(4, [&](int thread) { seen.at(static_cast<std::size_t>(thread)) = &shared(); });
    for (const Scheduler* scheduler : seen) EXPECT_EQ(scheduler, &shared());
    eventually([] { return threads_named("belfry-").size() == default_workers() + 1; });
    await_a_run(shared());
  }));
}

/// Empty at the end of the file.
std::string read_line(int descriptor) {
  std::string line;
  for (char next = 0; next != '\n' && read(descriptor, &next, 1) == 1;) line += next;
  return line;
}

/// Exits while a callback waits for a line from `peer`, which also gets the standard error.
[[noreturn]] void exit_with_a_stuck_callback(int peer) {
  static Gate gate;
  dup2(peer, STDERR_FILENO);
  shared().after(1h).label("innocent").run(forbidden);
  shared().after(0s).label("stuck flush").run([peer] {
    gate.pass();
    read_line(peer);
  });
  gate.open();
  gate.await_arrival();
  exit_child();
}

TEST(Shared, AtExitNamesAStuckTimerOnceAfterTwoSecondsAndGoesOnWaiting) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  const TimePoint start = Clock::now();
  const pid_t child = fork_child();
  if (child == 0) exit_with_a_stuck_callback(ends[1]);
  close(ends[1]);

  const std::string line = read_line(ends[0]);
  EXPECT_GE(Clock::now() - start, 2s);
  EXPECT_TRUE(line.starts_with("belfry: ")) << line;
  EXPECT_NE(line.find("stuck flush"), std::string::npos) << line;
  EXPECT_EQ(line.find("innocent"), std::string::npos) << line;
  EXPECT_FALSE(is_readable(ends[0], 2200)) << "it said more, or did not wait";

  EXPECT_EQ(send(ends[0], "\n", 1, MSG_NOSIGNAL), 1);
  EXPECT_EQ(read_line(ends[0]), "");
  EXPECT_TRUE(succeeds(child));
  close(ends[0]);
}

}  // namespace
}  // namespace belfry::test
