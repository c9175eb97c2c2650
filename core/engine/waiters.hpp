#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// Where threads sleep until a timer, or a service's thread, has got somewhere.
///
/// A waiter reads the count of wake-ups, looks, and sleeps on that count. `wake_all` follows the
/// change and releases it, so the waiter either sees the change or does not sleep.
class alignas(cache_line) Waiters {
 public:
  /// False if the steady clock reaches `limit` first.
  template <class Done>
  bool wait(const Done& done, Instant limit = never) noexcept {
    for (;;) {
      const std::uint32_t seen = wakeups_.load(std::memory_order_acquire);
      if (done()) return true;
      if (limit == never) {
        seam::wait(wakeups_, seen);
        continue;
      }
      const Duration left = limit - read_system_clock(ClockKind::steady);
      if (left <= Duration::zero()) return false;
      seam::wait(wakeups_, seen, left);
    }
  }

  [[gnu::noinline]] void wake_all() noexcept {
    wakeups_.fetch_add(1, std::memory_order_release);
    seam::wake(wakeups_, std::numeric_limits<int>::max());
  }

 private:
  seam::Atomic<std::uint32_t> wakeups_{0};
};

}  // namespace belfry::detail
