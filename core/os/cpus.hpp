#pragma once

// How many CPUs this process may use, and which.

#include <sched.h>
#include <sys/types.h>

#include <array>
#include <optional>

namespace belfry::detail::os {

using CpuSet = std::array<cpu_set_t, 8>;  // Linux supports at most 8,192 CPUs

/// The kernel's id for the calling thread, in the calls that take one.
inline constexpr pid_t calling_thread = 0;

/// The CPUs that a thread may use. The result is empty if the kernel does not say.
std::optional<CpuSet> cpus_of(pid_t thread) noexcept;

/// The CPUs that may be used.
struct Affinity {
  unsigned count;
  int lowest;
};
Affinity thread_affinity() noexcept;
/// Linux keeps an affinity only for each thread, so this returns the main thread's.
Affinity process_affinity() noexcept;

/// More CPUs than any machine has.
inline constexpr unsigned no_cpu_quota = 65'535;

/// The least CPU quota of this process's cgroup and its visible ancestors, of version 1 or 2, in
/// whole CPUs, rounded up. What cannot be read sets no limit. `root` goes in front of every path.
unsigned read_cpu_quota(const char* root) noexcept;

/// The CPU time that the process's cgroups allow it, in whole CPUs, rounded up, or `no_cpu_quota`.
/// The answer may be up to a second old.
unsigned cpu_quota() noexcept;

}  // namespace belfry::detail::os
