#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <latch>

#include "support/proc.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {

/// Ends a forked child, with a status that says whether its expectations held.
[[noreturn]] inline void leave_child() {
  std::fflush(nullptr);
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

/// The same through exit, which stops shared().
[[noreturn]] inline void exit_child() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only this thread exits
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

/// Returns when the services' other threads are asleep or gone. A sanitizer's allocator does not
/// survive a fork while another thread is inside it.
inline void await_sleep_of_threads() {
  for (const pid_t thread : threads_named("belfry-")) {
    if (thread != this_thread_id())
      eventually([=] { return is_asleep(thread) || is_gone(thread); });
  }
}

/// fork, with a hang guard for the child.
inline pid_t fork_child() {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) arm_hang_guard();
  return child;
}

inline testing::AssertionResult succeeds(pid_t child) {
  int status = -1;
  if (child > 0 && waitpid(child, &status, 0) == child && status == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the child's wait status is " << status;
}

inline testing::AssertionResult succeeds_in_a_child(const std::function<void()>& body) {
  const pid_t child = fork_child();
  if (child != 0) return succeeds(child);
  EXPECT_NO_THROW(body());
  leave_child();
}

/// Shows that a service works: returns when it has run a new timer.
inline void await_a_run(Scheduler& timers) {
  std::latch ran(1);
  const ScopedTimer timer = timers.after(1ms).run_scoped([&] { ran.count_down(); });
  ran.wait();
}

}  // namespace belfry::test
