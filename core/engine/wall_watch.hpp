#pragma once

#include <atomic>
#include <chrono>

#include "os/seam.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// A step back of the system time by more than this is a correction, as it is for cron.
inline constexpr std::chrono::hours largest_adjustment{3};

/// Notices a correction, as a fall in how far the wall clock is ahead of the boot clock.
class WallWatch {
 public:
  explicit WallWatch(const Clocks& clocks) noexcept
      : offset_(offset_of(clocks, clocks.now(ClockKind::wall)).count()) {}

  /// After a deadline was set from this reading, which the timer thread may never have seen the
  /// like of. True if the timer thread should be woken to look. Sequentially consistent: the timer
  /// that was armed before this is found by the sweep that this causes.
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

  /// By the timer thread: whether there has been a correction since the last call.
  [[nodiscard]] bool corrected(const Clocks& clocks) noexcept {
    const Duration offset = offset_of(clocks, clocks.now(ClockKind::wall));
    const Duration before{offset_.exchange(offset.count(), std::memory_order_seq_cst)};
    return before - offset > largest_adjustment + reading_error(clocks);
  }

  static Duration offset_of(const Clocks& clocks, Instant wall_reading) noexcept {
    return wall_reading - clocks.now(ClockKind::boot);
  }

 private:
  /// Two real clocks are not read at one instant, so a step of just three hours may look larger.
  static Duration reading_error(const Clocks& clocks) noexcept {
    return clocks.simulated() ? Duration::zero() : std::chrono::seconds{1};
  }

  seam::Atomic<Duration::rep> offset_;
};

}  // namespace belfry::detail
