#include "support/watchdog.hpp"

#include <cstdio>

#include "support/verdict.hpp"

namespace stress {
namespace {

// Relaxed: the harness must not order threads that the library has failed to order.
constexpr auto relaxed = std::memory_order_relaxed;
constexpr std::chrono::milliseconds tick{50};

std::atomic<bool> alive{false};
std::atomic<const char*> expected{nullptr};

void watch(const std::atomic<bool>& dismissed, std::chrono::seconds patience) {
  std::chrono::milliseconds silence{};
  while (!dismissed.load(relaxed)) {
    std::this_thread::sleep_for(tick);
    silence = alive.exchange(false, relaxed) ? std::chrono::milliseconds{} : silence + tick;
    if (silence < patience) continue;
    std::fprintf(stderr, "watchdog: no progress for %ld s\n", patience.count());
    const char* const promise = expected.load(relaxed);
    fail(promise != nullptr ? promise : "every call returns");
  }
}

}  // namespace

Watchdog::Watchdog(std::chrono::seconds patience)
    : thread_([this, patience] { watch(dismissed_, patience); }) {}

Watchdog::~Watchdog() {
  dismissed_.store(true, relaxed);
  thread_.join();
}

void heartbeat() noexcept { alive.store(true, relaxed); }

void expect(const char* promise) noexcept { expected.store(promise, relaxed); }

void spin_for(std::chrono::nanoseconds duration) noexcept {
  const auto end = std::chrono::steady_clock::now() + duration;
  while (std::chrono::steady_clock::now() < end) {
  }
}

}  // namespace stress
