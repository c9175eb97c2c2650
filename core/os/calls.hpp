#pragma once

// System calls: their errors, and ways to sleep. None of Belfry's is a cancellation point.

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <system_error>
#include <thread>

namespace belfry::detail::os {

/// Throws std::system_error, naming the call, unless `error` is zero.
inline void check(int error, const char* call) {
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), std::string("belfry: ") + call);
  }
}

/// While it lives, a pthread_cancel of this thread stays pending. Acting on one would unwind
/// through noexcept code, so every system call that is a cancellation point is made under this.
/// It must end on the thread that made it.
class NoCancellation {
 public:
  NoCancellation() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { pthread_setcancelstate(before_, &before_); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

/// Sleeps if the 32-bit word holds `expected`. It may return for no reason.
inline void futex_wait(const void* word, std::uint32_t expected) noexcept {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, nullptr);
}
inline void futex_wake(const void* word, int threads) noexcept {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads);
}

/// Long enough to let a thread of lower priority have this CPU.
inline constexpr std::chrono::microseconds brief_nap{20};
[[gnu::noinline]] inline void nap(std::chrono::nanoseconds duration) noexcept {
  const NoCancellation no_cancellation;
  std::this_thread::sleep_for(duration);
}

}  // namespace belfry::detail::os
