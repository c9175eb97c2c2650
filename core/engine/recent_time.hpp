#pragma once

// Bounds on the time, for callers that cannot afford to read the clock.
//
// A thread keeps its last reading of the steady clock, and the cycle counter from just before that
// reading. Say the reading was t=5, and the counter shows that less than 1 has passed since. Then
// the present is between 5 and 6. A coarse delay counts from the upper bound, so it is never early.
// The start of a run takes the lower bound.

#include <chrono>

#include "os/seam.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// How far the upper bound is ahead of the reading.
inline constexpr std::chrono::microseconds coarse_margin{100};

/// The most that a coarse delay is lengthened by: one margin for the bound, and one for a move that
/// leaves the deadline where another thread's bound has put it. A finer resolution means no hint.
inline constexpr Duration finest_resolution = 2 * coarse_margin;

/// A shorter delay is always exact, as the margin would be a large part of it.
inline constexpr std::chrono::milliseconds shortest_coarse_delay{1};

/// For how many cycles a reading may be used. Both are none if there is no counter to trust.
struct ReadingLifetimes {
  static ReadingLifetimes of(TimeSource time) noexcept {
    if (time == TimeSource::simulated) return {};
    return {seam::cycles_within(coarse_margin / 2),
            seam::cycles_within(std::chrono::microseconds{2})};
  }

  /// Half the margin. The other half covers a processor that reads the counter ahead of the
  /// instructions before it, and a clock that NTP is speeding up.
  Cycles for_coarse_delay = Cycles::none;
  /// Short enough not to show in Stats::lateness.
  Cycles for_run_start = Cycles::none;
};

/// One thread's last reading. All zeroes is one that is too old to use.
class RecentTime {
 public:
  /// The present, or a time that is less than `lifetime` before it.
  [[nodiscard]] Instant lower_bound(Cycles lifetime) noexcept {
    const Cycles counter = seam::read_cycle_counter();
    if (counter - counter_ >= lifetime) [[unlikely]]
      return read_again(counter);
    return reading_;
  }

  /// A time that is after the present, by no more than `coarse_margin`.
  [[nodiscard]] Instant upper_bound(const ReadingLifetimes& lifetimes) noexcept {
    return lower_bound(lifetimes.for_coarse_delay) + coarse_margin;
  }

 private:
  /// Inlined, this would make g++ look up the thread's storage twice, for a fifteenth of an arm.
  [[gnu::noinline]] Instant read_again(Cycles counter) noexcept {
    counter_ = counter;
    reading_ = read_system_clock(ClockKind::steady);
    return reading_;
  }

  Cycles counter_ = Cycles::none;
  Instant reading_;
};

}  // namespace belfry::detail
