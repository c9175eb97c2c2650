// What a service's threads take over from the thread that starts them.

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cfenv>
#include <set>

#include "process/child.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

constexpr int io_priority_of_a_thread = 1;
constexpr int idle_io_priority = 3 << 13;

int cpus_of(pid_t thread) {
  cpu_set_t cpus;
  return sched_getaffinity(thread, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : -1;
}

bool enter_class(int policy) {
  const sched_param parameters{sched_get_priority_min(policy & ~SCHED_RESET_ON_FORK)};
  return sched_setscheduler(0, policy, &parameters) == 0;
}

int nice_value() { return getpriority(PRIO_PROCESS, 0); }
long io_priority() { return syscall(SYS_ioprio_get, io_priority_of_a_thread, 0); }

/// Whether `attempt` succeeds on a thread that is then thrown away.
bool is_allowed(const std::function<bool()>& attempt) {
  bool allowed = false;
  on_threads(1, [&](int /*thread*/) { allowed = attempt(); });
  return allowed;
}

void check_in_a_callback(Scheduler& timers, const std::function<void()>& check) {
  std::latch ran(1);
  const ScopedTimer timer = timers.after(0s).run_scoped([&] {
    check();
    ran.count_down();
  });
  ran.wait();
}

/// In a child, a thread calls `prepare` and is then the first to use shared().
void check_shared_after(const std::function<void()>& prepare, const std::function<void()>& check) {
  EXPECT_TRUE(succeeds_in_a_child([&] {
    on_threads(1, [&](int /*thread*/) {
      prepare();
      EXPECT_FALSE(shared().stopped());
    });
    check_in_a_callback(shared(), check);
  }));
}

/// It looks as soon as shared() returns: beside a real-time caller, the threads have had no turn.
void expect_the_main_threads_scheduling_after(int policy) {
  EXPECT_TRUE(succeeds_in_a_child([=] {
    on_threads(1, [=](int /*thread*/) {
      pin_to_one_cpu();
      ASSERT_TRUE(enter_class(policy));
      const std::set<pid_t> older = threads_named("");
      EXPECT_FALSE(shared().stopped());
      std::set<pid_t> threads = threads_named("");
      std::erase_if(threads, [&](pid_t thread) { return older.contains(thread); });
      EXPECT_EQ(threads.size(), default_workers() + 1);
      for (const pid_t thread : threads) {
        EXPECT_EQ(cpus_of(thread), cpus_of(getpid()));
        EXPECT_EQ(sched_getscheduler(thread), sched_getscheduler(getpid()));
      }
      EXPECT_EQ(cpus_of(0), 1);
      EXPECT_EQ(sched_getscheduler(0), policy);
    });
  }));
}

TEST(Inheritance, SharedTakesNeitherTheCpuNorTheClassOfAPinnedBatchCaller) {
  expect_the_main_threads_scheduling_after(SCHED_BATCH);
}

TEST(Inheritance, SharedTakesNeitherTheCpuNorTheClassOfAPinnedIdleCaller) {
  if (!is_allowed([] { return enter_class(SCHED_IDLE) && enter_class(SCHED_OTHER); })) {
    GTEST_SKIP() << "this process may not leave the idle class";
  }
  expect_the_main_threads_scheduling_after(SCHED_IDLE);
}

TEST(Inheritance, SharedTakesNeitherTheCpuNorTheClassOfAPinnedRealTimeCaller) {
  if (!is_allowed([] { return enter_class(SCHED_FIFO); })) {
    GTEST_SKIP() << "this process may not enter a real-time class";
  }
  expect_the_main_threads_scheduling_after(SCHED_FIFO);
}

TEST(Inheritance, SharedIsNotRealTimeIfTheMainThreadKeepsThatToItself) {
  if (!is_allowed([] { return enter_class(SCHED_FIFO); })) {
    GTEST_SKIP() << "this process may not enter a real-time class";
  }
  EXPECT_TRUE(succeeds_in_a_child([] {
    ASSERT_TRUE(enter_class(SCHED_FIFO | SCHED_RESET_ON_FORK));
    on_threads(1, [](int /*thread*/) {
      ASSERT_TRUE(enter_class(SCHED_BATCH));
      check_in_a_callback(shared(), [] { EXPECT_EQ(sched_getscheduler(0), SCHED_OTHER); });
    });
  }));
}

TEST(Inheritance, SharedHasTheMainThreadsNiceValue) {
  const int main_nice = nice_value();
  const auto set_nice = [](int value) { return setpriority(PRIO_PROCESS, 0, value) == 0; };
  if (!is_allowed([&] { return set_nice(19) && set_nice(main_nice); })) {
    GTEST_SKIP() << "this process may not lower a nice value";
  }
  check_shared_after([&] { set_nice(19); }, [&] { EXPECT_EQ(nice_value(), main_nice); });
}

TEST(Inheritance, SharedTakesNoIoPriorityTimerSlackOrRoundingFromItsFirstCaller) {
  const auto prepare = [] {
    EXPECT_EQ(syscall(SYS_ioprio_set, io_priority_of_a_thread, 0, idle_io_priority), 0);
    EXPECT_EQ(prctl(PR_SET_TIMERSLACK, Duration{1s}.count()), 0);
    EXPECT_EQ(std::fesetround(FE_UPWARD), 0);
  };
  check_shared_after(prepare, [main_io_priority = io_priority()] {
    EXPECT_EQ(io_priority(), main_io_priority);
    EXPECT_LE(Duration{prctl(PR_GET_TIMERSLACK)}, 50us);
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
  });
}

TEST(Inheritance, SharedStillWorksWhereTheKernelKeepsItInTheIdleClass) {
  const auto prepare = [] {
    constexpr uid_t nobody = 65'534;
    const rlimit none{0, 0};
    setrlimit(RLIMIT_NICE, &none);
    if (geteuid() == 0 && setuid(nobody) != 0) GTEST_SKIP() << "root cannot be given up here";
    pin_to_one_cpu();
    EXPECT_TRUE(enter_class(SCHED_IDLE));
  };
  check_shared_after(prepare, [] { EXPECT_EQ(cpus_of(0), cpus_of(getpid())); });
}

TEST(Inheritance, AnyOtherServiceStaysWhereItsCreatorIs) {
  on_threads(1, [](int /*thread*/) {
    pin_to_one_cpu();
    ASSERT_TRUE(enter_class(SCHED_BATCH));
    TimerService timers;
    check_in_a_callback(timers, [] {
      EXPECT_EQ(cpus_of(0), 1);
      EXPECT_EQ(sched_getscheduler(0), SCHED_BATCH);
    });
  });
}

}  // namespace
}  // namespace belfry::test
