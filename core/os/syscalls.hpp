#pragma once

// System calls: their errors, and ways to sleep. None of Belfry's is a cancellation point.

#include <pthread.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <system_error>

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

/// Long enough to let a thread of lower priority have this CPU.
inline constexpr std::chrono::microseconds brief_nap{20};
/// How often a thread looks for work if a sandbox will not let it wait for some.
inline constexpr std::chrono::milliseconds polling_period{1};

/// Returns when this much time has passed. If a sandbox refuses the sleep, it yields until then.
void nap(std::chrono::nanoseconds duration) noexcept;

/// Sleeps if the 32-bit word holds `expected`. It may return for no reason.
void futex_wait(const void* word, std::uint32_t expected) noexcept;
/// Works like futex_wait, but for no longer than `timeout`, which must not be negative.
void futex_wait_for(const void* word, std::uint32_t expected,
                    std::chrono::nanoseconds timeout) noexcept;
void futex_wake(const void* word, int threads) noexcept;

}  // namespace belfry::detail::os
