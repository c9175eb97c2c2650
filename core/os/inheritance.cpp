#include "os/thread.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <chrono>
#include <optional>

#include "os/cpus.hpp"

// Scheduling is set only where it differs, as a sandbox may end a process for trying. syscall()
// stands in for wrappers that glibc 2.28 or musl lack.

namespace belfry::detail::os {

/// Weak, so that a C program need not name libm. The shared C++ library loads it anyway.
[[gnu::weak]] int weak_fesetenv(const std::fenv_t* modes) noexcept asm("fesetenv");

namespace {

struct SchedulingClass {
  bool operator==(const SchedulingClass&) const = default;
  int policy;
  int priority;
};

bool resets_on_fork(long policy) noexcept {
  return policy >= 0 && (policy & SCHED_RESET_ON_FORK) != 0;
}

/// The class that a thread created by `creator` starts in.
std::optional<SchedulingClass> class_passed_on_by(pid_t creator) noexcept {
  const long flagged = syscall(SYS_sched_getscheduler, creator);
  sched_param parameters{};
  if (flagged < 0 || syscall(SYS_sched_getparam, creator, &parameters) != 0) return std::nullopt;
  const int policy = static_cast<int>(flagged) & ~SCHED_RESET_ON_FORK;
  if (resets_on_fork(flagged) && policy != SCHED_BATCH && policy != SCHED_IDLE) {
    return SchedulingClass{SCHED_OTHER, 0};
  }
  return SchedulingClass{policy, parameters.sched_priority};
}

void give_main_cpus(pthread_t created) noexcept {
  const std::optional<CpuSet> wanted = cpus_of(getpid());
  const std::optional<CpuSet> inherited = cpus_of(calling_thread);
  if (!wanted || !inherited) return;
  if (CPU_EQUAL_S(sizeof *wanted, wanted->data(), inherited->data())) return;
  pthread_setaffinity_np(created, sizeof *wanted, wanted->data());
}

void give_main_class(pthread_t created) noexcept {
  const std::optional<SchedulingClass> wanted = class_passed_on_by(getpid());
  if (!wanted || wanted == class_passed_on_by(calling_thread)) return;
  sched_param parameters{};
  parameters.sched_priority = wanted->priority;
  pthread_setschedparam(created, wanted->policy, &parameters);
}

void adopt_main_nice_value() noexcept {
  errno = 0;
  int wanted = getpriority(PRIO_PROCESS, static_cast<id_t>(getpid()));
  if (errno != 0) return;
  if (resets_on_fork(syscall(SYS_sched_getscheduler, getpid()))) wanted = std::max(wanted, 0);
  if (wanted == getpriority(PRIO_PROCESS, calling_thread)) return;
  setpriority(PRIO_PROCESS, calling_thread, wanted);
}

void adopt_main_io_priority() noexcept {
  constexpr int one_thread = 1;  // IOPRIO_WHO_PROCESS, which older kernel headers lack
  const long wanted = syscall(SYS_ioprio_get, one_thread, getpid());
  if (wanted < 0 || wanted == syscall(SYS_ioprio_get, one_thread, calling_thread)) return;
  syscall(SYS_ioprio_set, one_thread, calling_thread, wanted);
}

void limit_timer_slack() noexcept {
  constexpr std::chrono::nanoseconds kernel_default = std::chrono::microseconds{50};
  if (syscall(SYS_prctl, PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L) <= kernel_default.count()) return;
  prctl(PR_SET_TIMERSLACK, kernel_default.count(), 0L, 0L, 0L);
}

}  // namespace

bool on_main_thread() noexcept { return syscall(SYS_gettid) == getpid(); }

void schedule_like_main_thread(pthread_t created) noexcept {
  give_main_cpus(created);
  give_main_class(created);
}

void adopt_main_thread_settings() noexcept {
  adopt_main_nice_value();
  adopt_main_io_priority();
  limit_timer_slack();
  if (&weak_fesetenv != nullptr) weak_fesetenv(FE_DFL_ENV);
}

}  // namespace belfry::detail::os
