// If a sandbox refuses a system call, Belfry goes on or gives a clear error. No timer is lost in
// silence.

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <new>
#include <set>
#include <string>
#include <system_error>
#include <thread>

#include "process/child.hpp"
#include "process/sandbox/filter.hpp"
#include "process/sandbox/listed_calls.hpp"
#include "process/sandbox/workload.hpp"

namespace belfry::test {
namespace {

/// The C library reads most clocks without a system call, so a filter cannot refuse one.
std::atomic<int> boot_clock_error{0};

}  // namespace

int real_clock_gettime(clockid_t clock, timespec* time) asm("__real_clock_gettime");
int wrap_clock_gettime(clockid_t clock, timespec* time) asm("__wrap_clock_gettime");
int wrap_clock_gettime(clockid_t clock, timespec* time) {
  if (clock != CLOCK_BOOTTIME || boot_clock_error == 0) return real_clock_gettime(clock, time);
  *time = {};
  errno = boot_clock_error;
  return -1;
}

namespace {

class Refused : public testing::TestWithParam<int> {
 protected:
  static Answer refusal() { return fail_with(GetParam()); }

  static void refuse(const ListedCall& call) {
    Filter filter;
    for (const long number : call.numbers) filter.on(number, refusal());
    filter.install();
  }

  /// How often the text has the line for this call and this error.
  static int lines_for(const std::string& call, const std::string& text) {
    const std::string line =
        "belfry: " + call + ": " + std::generic_category().message(GetParam()) + "; ";
    int count = 0;
    for (auto at = text.find(line); at != std::string::npos; at = text.find(line, at + 1)) ++count;
    return count;
  }
};
INSTANTIATE_TEST_SUITE_P(With, Refused, testing::Values(EINVAL, ENOSYS, EPERM),
                         [](const auto& test) { return strerrorname_np(test.param); });

TEST_P(Refused, MostCallsLetEveryTimerRun) {
  for (const ListedCall& call : listed_calls()) {
    const bool with_a_line = call.outcome == IfRefused::goes_on_with_a_line;
    if (call.outcome != IfRefused::goes_on && !with_a_line) continue;
    SCOPED_TRACE(call.names.front());
    const Sink errors(call.stderr_kind);
    EXPECT_TRUE(succeeds_in_an_odd_child(errors, [&] {
      refuse(call);
      use_every_system_call(errors);
    }));
    const std::string text = errors.take();
    EXPECT_TRUE(text.ends_with(uncaught_error)) << text;
    EXPECT_EQ(std::ranges::count(text, '\n'), with_a_line ? 2 : 1) << text;
    EXPECT_EQ(lines_for(call.named, text), with_a_line ? 1 : 0) << text;
  }
}

/// To list them all would take fcntl, but new ones get the lowest numbers.
int count_descriptors() {
  int count = 0;
  struct stat status = {};
  for (int descriptor = 0; descriptor < 100; ++descriptor) {
    if (fstat(descriptor, &status) == 0) ++count;
  }
  return count;
}

TEST_P(Refused, WhatAServiceCannotStartWithoutIsNamedByItsConstructor) {
  for (const ListedCall& call : listed_calls()) {
    if (call.outcome != IfRefused::constructor_throws) continue;
    SCOPED_TRACE(call.names.front());
    EXPECT_TRUE(succeeds_in_an_odd_child(Sink(Kind::pipe), [&] {
      const int before = count_descriptors();
      refuse(call);
      EXPECT_TRUE(throws<std::system_error>(call.named, run_timers_on_a_service));
      EXPECT_EQ(count_descriptors(), before);
    }));
  }
}

TEST_P(Refused, AClockIsNamedByTheConstructor) {
  boot_clock_error = GetParam();
  EXPECT_TRUE(throws<std::system_error>("clock_gettime", [] { const TimerService timers; }));
  EXPECT_TRUE(throws<std::system_error>("clock_gettime", [] { const TimerLoop loop; }));
  boot_clock_error = 0;
}

TEST_P(Refused, MmapMakesAnAddThrowAndLosesNoTimer) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    VirtualTimers timers;
    std::size_t added = 0;
    Filter().on(SYS_mmap, refusal()).install();
    EXPECT_TRUE(throws<std::bad_alloc>("", [&] {
      for (;; ++added) timers.run_after(1s, nothing);
    }));
    EXPECT_EQ(timers.advance(1s), added);
  }));
}

TEST_P(Refused, WriteStillLetsAnAddWakeTheTimerThread) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    Filter().on(SYS_write, refusal()).install();
    run_timers_on_a_service();
    run_timers_on_a_loop();
  }));
}

TEST_P(Refused, BothWaysToWakeTheTimerThreadGiveALine) {
  const Sink errors(Kind::stream_socket);  // which needs no write
  EXPECT_TRUE(succeeds_in_an_odd_child(errors, [] {
    TimerLoop loop;
    ASSERT_GE(loop.fd(), 0);
    Filter().on(SYS_write, refusal()).on(SYS_epoll_ctl, refusal()).install();
    loop.post(nothing);
    EXPECT_EQ(loop.run_due(), 1U);
  }));
  EXPECT_EQ(lines_for("write to an eventfd", errors.take()), 1);
}

// The C library aborts if a futex of its own is refused, so these filters come once all is at rest.

TEST_P(Refused, AFutexWaitMakesAWorkerPoll) {
  const Sink errors(Kind::pipe);
  EXPECT_TRUE(succeeds_in_an_odd_child(errors, [&] {
    std::atomic<int> runs = 0;
    TimerService timers({.workers = 1});
    await_a_run(timers);
    await_sleep_of_threads();
    Filter().on(SYS_futex, 1, FUTEX_WAIT_PRIVATE, refusal()).install_on_all_threads();
    for (int run = 1; run <= 3; ++run) {
      timers.post([&] { ++runs; });
      while (runs < run || !is_readable(errors.reader())) std::this_thread::yield();
    }
    leave_child();
  }));
  EXPECT_EQ(lines_for("futex wait", errors.take()), 1);
}

TEST_P(Refused, AFutexWakeGivesALine) {
  const Sink errors(Kind::pipe);
  EXPECT_TRUE(succeeds_in_an_odd_child(errors, [&] {
    TimerService timers({.workers = 1, .wake_early = false});
    await_a_run(timers);
    await_sleep_of_threads();
    Filter().on(SYS_futex, 1, FUTEX_WAKE_PRIVATE, refusal()).install_on_all_threads();
    timers.post(nothing);
    EXPECT_TRUE(is_readable(errors.reader(), -1));
    leave_child();
  }));
  EXPECT_EQ(lines_for("futex wake", errors.take()), 1);
}

// The nap is what makes up for the fence, so it must last.
TEST_P(Refused, MembarrierAndSleepsLeaveAFenceThatLastsAMillisecond) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    TimerLoop loop;
    loop.run_due();
    Filter()
        .on(SYS_membarrier, refusal())
        .on(SYS_clock_nanosleep, refusal())
        .on(SYS_nanosleep, refusal())
        .install();
    const std::jthread newcomer([&] {
      const TimePoint start = Clock::now();
      loop.run_due();
      EXPECT_GE(Clock::now() - start, 1ms);
    });
  }));
}

TEST_P(Refused, GetrandomLeavesEachSchedulerAJitterOfItsOwn) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    Filter().on(SYS_getrandom, refusal()).install();
    std::set<std::int64_t> hours;
    for (int i = 0; i < 10; ++i) {
      TimerLoop loop;
      const TimerId id = loop.after(1h).jitter(100'000h).run(forbidden);
      hours.insert(loop.remaining(id).value_or(0s) / 1h);
    }
    EXPECT_GT(hours.size(), 5U);
  }));
}

/// As gVisor does.
void refuse_to_report_settings_of_the_time(Answer answer) {
  constexpr int flags = TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET;
  Filter().on(SYS_timerfd_settime, 1, flags, answer).install();
}

TEST_P(Refused, TheFlagForSettingsOfTheTimeLetsWallTimersRunWithNoLine) {
  const Sink errors(Kind::pipe);
  EXPECT_TRUE(succeeds_in_an_odd_child(errors, [] {
    refuse_to_report_settings_of_the_time(refusal());
    run_timers_on_a_service();
    run_timers_on_a_loop();
  }));
  EXPECT_EQ(errors.take(), "");
}

/// The time until the first of the process's timerfds expires.
Duration time_to_first_alarm() {
  Duration first = Duration::max();
  for (const int descriptor : open_descriptors()) {
    itimerspec setting{};
    if (timerfd_gettime(descriptor, &setting) != 0) continue;
    const Duration left = setting.it_value.tv_sec * 1s + setting.it_value.tv_nsec * 1ns;
    if (left != 0s) first = std::min(first, left);
  }
  return first;
}

// Otherwise a calendar would miss every run until the clock was back where it had been.
TEST_P(Refused, TheFlagForSettingsOfTheTimeMakesALoopLookForCorrections) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    refuse_to_report_settings_of_the_time(refusal());
    TimerLoop loop;
    const TimerId id = loop.run_at(WallClock::now() + 24h, forbidden);
    eventually([&] { return is_readable(loop.fd()) || time_to_first_alarm() <= 10min; });
    loop.cancel(id);
    loop.run_due();
    EXPECT_EQ(time_to_first_alarm(), Duration::max());
  }));
}

}  // namespace
}  // namespace belfry::test
