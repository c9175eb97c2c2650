#pragma once

// A new thread starts with its creator's settings. These functions give it the main thread's, which
// stand for the process's. The kernel may refuse: to leave the idle class or to lower a nice value
// takes CAP_SYS_NICE or room under RLIMIT_NICE. That setting then stays as it was inherited.

#include <pthread.h>

namespace belfry::detail::os {

[[nodiscard]] bool on_main_thread() noexcept;

/// The CPUs and the scheduling class, for a thread that the caller has just created. It cannot be
/// left to that thread, which would get no turn beside a pinned real-time creator.
void schedule_like_main_thread(pthread_t created) noexcept;

/// What only the new thread itself can set: its nice value and I/O priority. The main thread's
/// timer slack and floating-point modes cannot be read, so those go back to what a process starts
/// with.
void adopt_main_thread_settings() noexcept;

}  // namespace belfry::detail::os
