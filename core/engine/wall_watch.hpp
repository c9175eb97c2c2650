#pragma once

#include <atomic>
#include <chrono>

#include "os/seam.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// Detects a correction, which is the wall clock being set far back. It shows as a fall in how far
/// the wall clock is ahead of the boot clock.
class WallWatch {
 public:
  explicit WallWatch(const Clocks& clocks) noexcept
      : offset_(offset_of(clocks, clocks.now(ClockKind::wall)).count()) {}

  /// Call this after setting a deadline from a wall-clock reading. The clock may have jumped
  /// forward and back while the timer thread slept, so that only the caller saw the jump. Returns
  /// true if the timer thread should be woken to look. It is sequentially consistent, so that the
  /// sweep which this causes finds the new deadline.
  [[nodiscard]] bool note(Duration offset) noexcept {
    Duration::rep seen = offset_.load(std::memory_order_seq_cst);
    while (offset - Duration{seen} > largest_adjustment) {
      if (offset_.compare_exchange_weak(seen, offset.count(), std::memory_order_seq_cst,
                                        std::memory_order_seq_cst)) {
        return true;
      }
    }
    return false;
  }

  /// The timer thread calls this with new readings, to learn whether there has been a correction
  /// since the last call. An offset that differs only by the error of reading is not worth a write.
  [[nodiscard]] bool corrected(const Clocks& clocks, const PerClock<Instant>& now) noexcept {
    const Duration offset = now[ClockKind::wall] - now[ClockKind::boot];
    const Duration change = offset - Duration{offset_.load(std::memory_order_seq_cst)};
    if (std::chrono::abs(change) <= reading_error(clocks) / 1000) [[likely]]
      return false;
    const Duration before{offset_.exchange(offset.count(), std::memory_order_seq_cst)};
    return before - offset > largest_adjustment + reading_error(clocks);
  }

  static Duration offset_of(const Clocks& clocks, Instant wall_reading) noexcept {
    return wall_reading - clocks.now(ClockKind::boot);
  }

 private:
  /// Two real clocks are not read at one instant, so a jump of just three hours may look larger.
  static Duration reading_error(const Clocks& clocks) noexcept {
    return clocks.simulated() ? Duration::zero() : std::chrono::seconds{1};
  }

  seam::Atomic<Duration::rep> offset_;
};

}  // namespace belfry::detail
