#pragma once

#include <atomic>

#include "os/seam.hpp"

namespace belfry::detail {

/// For a few steps, never around user code, and never on a lock-free path. A waiter soon naps, so
/// that a holder of lower priority can finish. Each holder acquires what the last one released.
class SpinLock {
 public:
  void lock() noexcept {
    while (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      wait();
  }
  [[nodiscard]] bool try_lock() noexcept {
    return !held_.exchange(true, std::memory_order_acquire);
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  /// A microsecond or so: a holder that is running is done by then.
  static constexpr int looks_before_a_nap = seam::tiny_budgets ? 0 : 2000;

  [[gnu::noinline]] void wait() const noexcept {
    for (int look = 0; look < looks_before_a_nap; ++look) {
      if (!held_.load(std::memory_order_relaxed)) return;
    }
    seam::back_off();
  }

  seam::Atomic<bool> held_{false};
};

}  // namespace belfry::detail
