#pragma once

#include <atomic>
#include <cstddef>

namespace belfry::detail {

/// Enforces Options::max_timers. Without a limit nothing is counted. The count is relaxed, as it
/// guards no other data.
class TimerLimit {
 public:
  explicit TimerLimit(std::size_t limit) noexcept : limit_(limit) {}

  [[nodiscard]] std::size_t limit() const noexcept { return limit_; }

  [[nodiscard]] bool try_acquire() noexcept {
    if (limit_ == 0) [[likely]]
      return true;
    for (std::size_t live = live_.load(std::memory_order_relaxed); live < limit_;) {
      if (live_.compare_exchange_weak(live, live + 1, std::memory_order_relaxed)) return true;
    }
    return false;
  }
  void release() noexcept {
    if (limit_ != 0) [[unlikely]]
      live_.fetch_sub(1, std::memory_order_relaxed);
  }

 private:
  std::size_t limit_;
  std::atomic<std::size_t> live_{0};
};

}  // namespace belfry::detail
