#pragma once

namespace belfry::detail::os {

/// More CPUs than any machine has.
inline constexpr unsigned no_cpu_quota = 65'535;

/// The least CPU quota of this process's cgroup and its visible ancestors, of version 1 or 2, in
/// whole CPUs, rounded up. What cannot be read sets no limit. `root` goes in front of every path.
unsigned read_cpu_quota(const char* root) noexcept;

}  // namespace belfry::detail::os
