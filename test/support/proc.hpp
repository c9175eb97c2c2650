#pragma once

// What the kernel says about this process.

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace belfry::test {

[[nodiscard]] std::set<int> open_descriptors();
[[nodiscard]] std::set<pid_t> threads_named(std::string_view prefix);
[[nodiscard]] pid_t this_thread_id();
[[nodiscard]] std::string this_thread_name();
[[nodiscard]] bool is_asleep(pid_t thread);
[[nodiscard]] bool is_gone(pid_t thread);

/// How often the threads with this prefix have gone to sleep, and so how often they have woken.
[[nodiscard]] std::uint64_t sleeps_of(std::string_view prefix);

/// The CPUs that this thread may use, within the quota of the container that it runs in, if any.
[[nodiscard]] unsigned usable_cpus();

/// Confines this thread, and those that it starts, to one CPU.
void pin_to_one_cpu();

[[nodiscard]] bool is_readable(int descriptor, int timeout_ms = 0);

}  // namespace belfry::test
