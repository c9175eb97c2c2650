#include "os/waiting.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <thread>

#include "os/cancellation.hpp"

namespace belfry::detail::os {

void futex_wait(const void* word, std::uint32_t expected) noexcept {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, nullptr);
}

void futex_wait(const void* word, std::uint32_t expected, std::chrono::nanoseconds limit) noexcept {
  if (limit <= limit.zero()) return;
  const timespec timeout{limit.count() / std::nano::den, limit.count() % std::nano::den};
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, &timeout);
}

void futex_wake(const void* word, int threads) noexcept {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads);
}

void nap(std::chrono::nanoseconds duration) noexcept {
  const NoCancellation no_cancellation;
  std::this_thread::sleep_for(duration);
}

}  // namespace belfry::detail::os
