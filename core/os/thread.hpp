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

/// A named thread that blocks asynchronous signals but for SIGPROF. A child that it forks has the
/// signal mask of the thread's creator instead. Unjoined, it is detached.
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

}  // namespace belfry::detail::os
