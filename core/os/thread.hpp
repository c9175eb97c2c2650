#pragma once

#include <pthread.h>

#include <cstddef>
#include <functional>
#include <string>
#include <utility>

#include "os/cpus.hpp"

namespace belfry::detail::os {

inline constexpr std::size_t longest_thread_name = 15;

/// Whose CPUs, scheduling class and other such settings a new thread gets.
enum class Inherit {
  creator,
  process,  ///< The main thread's, as far as the kernel allows: for threads that serve everyone.
};

/// A named thread that blocks what its creator blocks, and all asynchronous signals but for
/// SIGPROF. A child that it forks has the signal mask of the thread's creator instead. Unjoined, it
/// is detached.
class Thread {
 public:
  /// Throws std::system_error if the thread cannot start.
  Thread(std::string name, std::function<void()> body, Inherit inherit = Inherit::creator);
  Thread(Thread&& other) noexcept
      : handle_(other.handle_), joinable_(std::exchange(other.joinable_, false)) {}
  Thread& operator=(Thread&&) = delete;
  ~Thread();

  void join() noexcept;

 private:
  pthread_t handle_{};
  bool joinable_ = true;
};

/// Call this in a new child of a fork. If one of Belfry's threads forked, the child gets the signal
/// mask of that thread's creator.
void restore_signal_mask() noexcept;

// ---- For Inherit::process ----
//
// A new thread starts with its creator's settings. These functions give it the main thread's, which
// stand for the process's. The kernel may refuse: to leave the idle class or to lower a nice value
// takes CAP_SYS_NICE or room under RLIMIT_NICE. That setting then stays as it was inherited.

[[nodiscard]] bool on_main_thread() noexcept;

/// Sets the CPUs and the scheduling class of a thread that the caller has just created. That cannot
/// be left to the new thread, which would get no turn beside a pinned real-time creator.
void schedule_like_main_thread(pthread_t created) noexcept;

/// What only the new thread itself can set: its nice value and I/O priority. The main thread's
/// timer slack and floating-point modes cannot be read, so those go back to what a process starts
/// with.
void adopt_main_thread_settings() noexcept;

}  // namespace belfry::detail::os
