#include <fcntl.h>
#include <sys/resource.h>

#include <array>
#include <set>
#include <system_error>

#include "process/child.hpp"
#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

/// Lowers the process's limit so that only this many more descriptors can be opened.
class SpareDescriptors {
 public:
  explicit SpareDescriptors(int spare) {
    const std::set<int> open = open_descriptors();
    int limit = 0;
    while (open.contains(limit) || spare-- > 0) ++limit;
    getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit lowered{static_cast<rlim_t>(limit), before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lowered);
  }
  SpareDescriptors(const SpareDescriptors&) = delete;
  ~SpareDescriptors() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

template <class Timers>
void expect_failure_with(int spare, const char* call) {
  const std::set<int> before = open_descriptors();
  EXPECT_TRUE(throws<std::system_error>(call, [&] {
    const SpareDescriptors limit(spare);
    const Timers timers;
  }));
  EXPECT_EQ(open_descriptors(), before);
  EXPECT_TRUE(threads_named("belfry-").empty());
}

TEST(Descriptors, TooFewToSpareIsASystemErrorThatNamesTheCallAndLeaksNothing) {
  if (BELFRY_SANITIZED && !BELFRY_THREAD_SANITIZER) {
    GTEST_SKIP() << "UndefinedBehaviorSanitizer opens a pipe to check a virtual call";
  }
  int spare = 0;
  for (const char* call :
       {"epoll_create1", "eventfd", "timerfd_create", "timerfd_create", "timerfd_create"}) {
    expect_failure_with<TimerService>(spare, call);
    expect_failure_with<TimerLoop>(spare++, call);
  }
}

TEST_P(EveryDriver, ItsDescriptorsAreCloseOnExecFixedInNumberAndClosed) {
  const std::set<int> before = open_descriptors();
  const auto made = make_driver();
  Driver& driver = *made;
  const std::set<int> idle = open_descriptors();
  for (const int fd : idle) {
    EXPECT_TRUE(before.contains(fd) || (fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0) << fd;
  }
  for (int i = 0; i < 1000; ++i) {
    driver.timers().run_after(1h + i * 1s, forbidden);
    driver.timers().run_at(WallClock::time_point::max(), forbidden);
    driver.timers().run_at(BootClock::time_point{}, nothing);
  }
  driver.run_for(1ms);
  EXPECT_EQ(open_descriptors(), idle);
  driver.destroy();
  EXPECT_EQ(open_descriptors(), before);
}

TEST_P(EveryDriver, LeavesTheNumbersOfClosedStandardStreamsAlone) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    const int null = open("/dev/null", O_RDWR);
    const int output = dup(STDOUT_FILENO);
    const std::set<int> before = open_descriptors();
    constexpr std::array streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    for (const int stream : streams) close(stream);
    const auto made = make_driver();
    Driver& driver = *made;
    int taken = 0;
    for (const int stream : streams) {
      if (fcntl(stream, F_GETFD) >= 0) ++taken;
      dup2(stream == STDOUT_FILENO ? output : null, stream);
    }
    ASSERT_EQ(taken, 0);
    for (const int fd : open_descriptors()) {
      EXPECT_TRUE(before.contains(fd) || (fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0) << fd;
    }
    Count runs = 0;
    driver.timers().run_after(1ms, [&] { ++runs; });
    driver.run_all();
    EXPECT_EQ(runs, 1);
  }));
}

TEST(Threadless, VirtualTimersOpenNoDescriptor) {
  const std::set<int> before = open_descriptors();
  const VirtualTimers timers;
  EXPECT_EQ(open_descriptors(), before);
}

TEST(Threadless, OnlyAServiceStartsThreads) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    const std::set<pid_t> before = threads_named("");
    TimerLoop loop({.workers = 4});
    VirtualTimers timers({.workers = 4});
    loop.post(nothing);
    timers.post(nothing);
    EXPECT_EQ(loop.run_due() + timers.advance(0s), 2U);
    EXPECT_EQ(threads_named(""), before);
  }));
}

}  // namespace
}  // namespace belfry::test
