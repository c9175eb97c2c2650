#include "os/waiting.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

namespace belfry::detail::os {

void futex_wait(const void* word, std::uint32_t expected) noexcept {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, nullptr);
}

void futex_wake(const void* word, int threads) noexcept {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads);
}

void nap(std::chrono::nanoseconds duration) noexcept { std::this_thread::sleep_for(duration); }

}  // namespace belfry::detail::os
