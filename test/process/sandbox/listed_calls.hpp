#pragma once

// Every system call that Belfry makes, by itself or through the C library, and what a program sees
// if a sandbox refuses it. docs/installing.md has the same list.

#include <sys/syscall.h>

#include <vector>

#include "process/messages/sink.hpp"

namespace belfry::test {

enum class IfRefused {
  goes_on,
  goes_on_with_a_line,
  constructor_throws,
  tested_apart,     ///< refused_test.cpp has a case of its own for it
  up_to_c_library,  ///< no threaded program can do without it
};

struct ListedCall {
  /// The names under which one job is asked for, on either processor.
  Strings names;
  /// Those of them that this processor has.
  std::vector<long> numbers;
  IfRefused outcome = IfRefused::goes_on;
  /// What the line or the exception names.
  const char* named = "";
  /// What stderr must be for Belfry to make the call.
  Kind stderr_kind = Kind::pipe;
};

#ifdef __x86_64__
#define BELFRY_AND_ON_X86(number) , number
#else
#define BELFRY_AND_ON_X86(number)
#endif

inline std::vector<ListedCall> listed_calls() {
  using enum IfRefused;
  return {
      {{"epoll_create1"}, {SYS_epoll_create1}, constructor_throws, "epoll_create1"},
      {{"epoll_ctl"}, {SYS_epoll_ctl}, constructor_throws, "epoll_ctl"},
      {{"eventfd2"}, {SYS_eventfd2}, constructor_throws, "eventfd"},
      {{"timerfd_create"}, {SYS_timerfd_create}, constructor_throws, "timerfd_create"},
      {{"fcntl"}, {SYS_fcntl}, constructor_throws, "fcntl"},
      {{"clone", "clone3"}, {SYS_clone, SYS_clone3}, constructor_throws, "pthread_create"},
      {{"mprotect"}, {SYS_mprotect}, constructor_throws, "pthread_create"},
      {{"rt_sigprocmask"}, {SYS_rt_sigprocmask}, constructor_throws, "pthread_sigmask"},
      {{"timerfd_settime"}, {SYS_timerfd_settime}, goes_on_with_a_line, "timerfd_settime"},
      {{"epoll_wait", "epoll_pwait"},
       {SYS_epoll_pwait BELFRY_AND_ON_X86(SYS_epoll_wait)},
       goes_on_with_a_line,
       "epoll_wait"},
      {{"write"}, {SYS_write}, tested_apart},
      {{"futex"}, {SYS_futex}, tested_apart},
      {{"mmap"}, {SYS_mmap}, tested_apart},
      {{"clock_gettime"}, {SYS_clock_gettime}, tested_apart},
      {{"munmap"}, {SYS_munmap}},
      {{"madvise"}, {SYS_madvise}},
      {{"membarrier"}, {SYS_membarrier}},
      {{"clock_nanosleep", "nanosleep"}, {SYS_clock_nanosleep, SYS_nanosleep}},
      {{"sched_yield"}, {SYS_sched_yield}},
      {{"getrandom"}, {SYS_getrandom}},
      {{"getpid"}, {SYS_getpid}},
      {{"gettid"}, {SYS_gettid}},
      {{"prctl"}, {SYS_prctl}},
      {{"openat"}, {SYS_openat}},
      {{"read"}, {SYS_read}},
      {{"close"}, {SYS_close}},
      {{"fstat", "newfstatat"}, {SYS_fstat, SYS_newfstatat}},
      {{"poll", "ppoll"}, {SYS_ppoll BELFRY_AND_ON_X86(SYS_poll)}},
      {{"ioctl"}, {SYS_ioctl}, goes_on, "", Kind::terminal},
      {{"sendto"}, {SYS_sendto}, goes_on, "", Kind::stream_socket},
      {{"sched_getaffinity"}, {SYS_sched_getaffinity}},
      {{"sched_setaffinity"}, {SYS_sched_setaffinity}},
      {{"sched_getscheduler"}, {SYS_sched_getscheduler}},
      {{"sched_getparam"}, {SYS_sched_getparam}},
      {{"sched_setscheduler"}, {SYS_sched_setscheduler}},
      {{"getpriority"}, {SYS_getpriority}},
      {{"setpriority"}, {SYS_setpriority}},
      {{"ioprio_get"}, {SYS_ioprio_get}},
      {{"ioprio_set"}, {SYS_ioprio_set}},
      {{"brk", "exit", "restart_syscall", "rseq", "rt_sigaction", "set_robust_list"},
       {SYS_brk, SYS_exit, SYS_restart_syscall, SYS_rseq, SYS_rt_sigaction, SYS_set_robust_list},
       up_to_c_library},
  };
}

#undef BELFRY_AND_ON_X86

}  // namespace belfry::test
