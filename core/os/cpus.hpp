#pragma once

// How many CPUs this process may use, and which.

#include <sched.h>
#include <sys/types.h>

#include <array>
#include <optional>

#include "os/cgroup.hpp"

namespace belfry::detail::os {

using CpuSet = std::array<cpu_set_t, 8>;  // Linux supports at most 8,192 CPUs

/// The kernel's id for the calling thread, in the calls that take one.
inline constexpr pid_t calling_thread = 0;

/// Empty if the kernel does not say.
std::optional<CpuSet> cpus_of(pid_t thread) noexcept;

/// The CPUs that may be used.
struct Affinity {
  unsigned count;
  int lowest;
};
Affinity thread_affinity() noexcept;
/// Linux keeps one only for each thread, so this is the main thread's.
Affinity process_affinity() noexcept;

/// The CPU time that the process's cgroups allow it, in whole CPUs, rounded up, or `no_cpu_quota`.
/// The answer may be up to a second old.
unsigned cpu_quota() noexcept;

}  // namespace belfry::detail::os
