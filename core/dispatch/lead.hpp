#pragma once

#include <algorithm>
#include <atomic>
#include <belfry/time.hpp>
#include <chrono>

namespace belfry::detail {

/// How far ahead of a deadline to wake, so that the thread that runs the callback is up in time.
///
/// It follows a quantile of the time that waking takes: each late arrival raises it and each early
/// one lowers it, and it settles where the two balance. Relaxed: a lost update costs one sample.
class Lead {
 public:
  struct Tuning {
    Duration first, raise, lower, cap;
  };
  /// Early one time in three, so there is seldom anything to spin for.
  static constexpr Tuning thrifty{std::chrono::microseconds{15}, Duration{500}, Duration{1000},
                                  std::chrono::microseconds{100}};
  /// Early nine times in ten.
  static constexpr Tuning precise{std::chrono::microseconds{80}, Duration{4500}, Duration{500},
                                  std::chrono::microseconds{200}};

  explicit Lead(const Tuning& tuning) noexcept : tuning_(tuning), value_(tuning.first) {}

  [[nodiscard]] Duration get() const noexcept { return value_.load(std::memory_order_relaxed); }

  /// `spare` is the time from a thread's arrival to the deadline.
  void observe(Duration spare) noexcept {
    const Duration next = get() + (spare > Duration::zero() ? -tuning_.lower : tuning_.raise);
    value_.store(std::clamp(next, Duration{1}, tuning_.cap), std::memory_order_relaxed);
  }

 private:
  Tuning tuning_;
  std::atomic<Duration> value_;
};

}  // namespace belfry::detail
