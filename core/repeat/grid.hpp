#pragma once

// The arithmetic of timers that repeat on a grid: a first deadline, plus any number of periods.

#include <belfry/detail/traits.hpp>
#include <cstdint>

#include "time/clocks.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// The first point after `now` of the grid through `point`.
inline Instant first_point_after(Instant now, Instant point, Duration period) noexcept {
  if (point > now) return point - (point - now - Duration{1}) / period * period;
  return plus(now - (now - point) % period, period);
}

/// The first point after a correction of the clock. It must not repeat the point that ran `last`.
inline Instant corrected_point(Instant now, Instant point, Duration period, Instant last) noexcept {
  const Instant first = first_point_after(now, point, period);
  return first == last ? plus(first, period) : first;
}

/// The point that a first run stands for, if Schedule::at named a time that had passed by the time
/// of the add. Only catch_up cares for the points from before the timer existed.
inline Instant point_of_late_start(RepeatMode repeat_mode, Instant named, Instant added,
                                   Duration period) noexcept {
  return repeat_mode == RepeatMode::catch_up ? named : added - (added - named) % period;
}

/// What starting a run does to a grid.
struct GridAdvance {
  Instant next;
  std::uint64_t reached = 0;  // later points that are already past
  std::uint64_t skipped = 0;  // those of them that will get no run
};

/// Advances the grid for the run of `point`. `now` is when that run starts, less any jitter delay.
inline GridAdvance advance_on_grid(RepeatMode repeat_mode, Instant point, Duration period,
                                   Instant now) noexcept {
  const Duration late = now - point;
  if (late < period && late >= -largest_adjustment) [[likely]]
    return {plus(point, period)};
  if (late < period) {  // the wall clock was corrected while this run was due
    return {repeat_mode == RepeatMode::skip_missed ? corrected_point(now, point, period, point)
                                                   : plus(point, period)};
  }
  const Duration::rep reached = late / period;
  const Duration::rep skipped = repeat_mode == RepeatMode::skip_missed ? reached : 0;
  return {plus(point + skipped * period, period), static_cast<std::uint64_t>(reached),
          static_cast<std::uint64_t>(skipped)};
}

}  // namespace belfry::detail
