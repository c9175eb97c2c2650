#include "os/syscalls.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "os/stderr.hpp"

namespace belfry::detail::os {
namespace {

constinit FailureLine futex_wait_refused{"futex wait", "threads poll, which costs CPU"};
constinit FailureLine futex_wake_refused{"futex wake", "runs and waits may be late, or never end"};

timespec to_timespec(std::chrono::nanoseconds duration) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {seconds.count(), (duration - seconds).count()};
}

void sleep_on_word(const void* word, std::uint32_t expected, const timespec* timeout) noexcept {
  if (syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout) == 0) return;
  if (errno == EAGAIN || errno == EINTR || errno == ETIMEDOUT) return;
  futex_wait_refused.print(errno);
  nap(polling_period);
}

}  // namespace

[[gnu::noinline]] void nap(std::chrono::nanoseconds duration) noexcept {
  if (duration <= std::chrono::nanoseconds::zero()) return;
  const NoCancellation no_cancellation;
  timespec left = to_timespec(duration);
  do {
    if (nanosleep(&left, &left) == 0) return;
  } while (errno == EINTR);
  const auto start = std::chrono::steady_clock::now();
  while (std::chrono::steady_clock::now() - start < duration) sched_yield();
}

void futex_wait(const void* word, std::uint32_t expected) noexcept {
  sleep_on_word(word, expected, nullptr);
}

void futex_wait_for(const void* word, std::uint32_t expected,
                    std::chrono::nanoseconds timeout) noexcept {
  const timespec length = to_timespec(timeout);
  sleep_on_word(word, expected, &length);
}

void futex_wake(const void* word, int threads) noexcept {
  if (syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads) < 0) futex_wake_refused.print(errno);
}

}  // namespace belfry::detail::os
