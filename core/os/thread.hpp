#pragma once

#include <pthread.h>

#include <cstddef>
#include <functional>
#include <string>
#include <utility>

namespace belfry::detail::os {

inline constexpr std::size_t longest_thread_name = 15;

/// A named thread that blocks asynchronous signals but for SIGPROF. Unjoined, it is detached.
class Thread {
 public:
  /// Throws std::system_error if the thread cannot start.
  Thread(std::string name, std::function<void()> body);
  Thread(Thread&& other) noexcept
      : handle_(other.handle_), joinable_(std::exchange(other.joinable_, false)) {}
  Thread& operator=(Thread&&) = delete;
  ~Thread();

  void join() noexcept;

 private:
  pthread_t handle_{};
  bool joinable_ = true;
};

/// The CPUs that may be used.
struct Affinity {
  unsigned count;
  int lowest;
};
Affinity thread_affinity() noexcept;
/// Linux keeps one only for each thread, so this is the main thread's.
Affinity process_affinity() noexcept;

}  // namespace belfry::detail::os
