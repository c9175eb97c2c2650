#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

#include "os/seam.hpp"
#include "os/syscalls.hpp"

namespace belfry::detail {

/// A lock that is held for a few steps, and never around user code. A lock-free path may only try
/// it. A waiter soon naps, so that a holder of lower priority can finish. Each holder acquires what
/// the last one released.
class SpinLock {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      wait_and_lock();
  }
  [[nodiscard]] bool try_lock() noexcept {
    return !held_.exchange(true, std::memory_order_acquire);
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  /// This many looks take a microsecond or so, and a holder that is running is done by then.
  static constexpr int looks_before_a_nap = seam::tiny_budgets ? 0 : 2000;

  /// Thousands of threads may exit at once. If all kept to brief naps, their wake-ups would leave
  /// the holder no CPU. So each nap is a quarter longer than the last, up to this.
  static constexpr std::chrono::nanoseconds longest_nap = std::chrono::milliseconds{50};

  [[nodiscard]] bool comes_free_soon() const noexcept {
    for (int look = 0; look < looks_before_a_nap; ++look) {
      if (!held_.load(std::memory_order_relaxed)) return true;
    }
    return false;
  }

  [[gnu::noinline]] void wait_and_lock() noexcept {
    std::chrono::nanoseconds nap = os::brief_nap;
    do {
      if (comes_free_soon()) continue;
      seam::back_off(nap);
      nap = std::min(nap + nap / 4, longest_nap);
    } while (!try_lock());
  }

  seam::Atomic<bool> held_{false};
};

/// A spin lock that readers may hold together. A writer that waits keeps new readers out, so that
/// threads which poll cannot starve it.
class SharedSpinLock {
 public:
  // A writer sets the flag and then counts the readers, and a reader counts itself and then reads
  // the flag. Both are in one word, so at least one of them sees the other.
  void lock() noexcept {
    writers_.lock();
    std::uint32_t state = state_.fetch_or(writing, std::memory_order_acquire);
    for (; state >= one_reader; state = state_.load(std::memory_order_acquire)) seam::back_off();
  }
  void unlock() noexcept {
    state_.fetch_sub(writing, std::memory_order_release);
    writers_.unlock();
  }

  void lock_shared() noexcept {
    if ((state_.fetch_add(one_reader, std::memory_order_acquire) & writing) == 0) [[likely]]
      return;
    // Relaxed: this reader has read nothing yet, and the writers' lock orders its second try.
    state_.fetch_sub(one_reader, std::memory_order_relaxed);
    const std::lock_guard no_writer(writers_);
    state_.fetch_add(one_reader, std::memory_order_relaxed);
  }
  void unlock_shared() noexcept { state_.fetch_sub(one_reader, std::memory_order_release); }

 private:
  static constexpr std::uint32_t writing = 1;
  static constexpr std::uint32_t one_reader = 2;

  SpinLock writers_;
  seam::Atomic<std::uint32_t> state_{0};
};

}  // namespace belfry::detail
