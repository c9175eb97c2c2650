#pragma once

// The arithmetic of repeating timers.

#include <cstdint>

#include "engine/wall_watch.hpp"
#include "slots/extras.hpp"
#include "slots/state.hpp"

namespace belfry::detail {

/// What starting a run does to a timer that repeats.
struct Turn {
  Instant point;  // of the grid, that this run stands for
  Instant next = State::after_this_run;
  std::uint64_t reached = 0;  // later points that are already past
  std::uint64_t skipped = 0;  // those of them that will get no run
};

/// The first point after `now` of the grid through `point`, which is later, unless that is `last`.
inline Instant first_point_after(Instant now, Instant point, Duration period,
                                 Instant last) noexcept {
  const Instant first = point - (point - now - Duration{1}) / period * period;
  return first == last ? plus(first, period) : first;
}

/// For a run that was due at `deadline`, before jitter.
inline Turn take_turn(const Extras& extras, Instant deadline, Origin origin, Duration period,
                      Instant now) noexcept {
  const Rhythm rhythm = extras.rhythm();
  Turn turn{deadline};
  if (rhythm > Rhythm::catch_up) return turn;
  if (origin == Origin::past_time) {
    // Only catch_up cares for the grid's points from before the timer existed.
    const Instant first = extras.first_time.load(std::memory_order_relaxed);
    turn.point = rhythm == Rhythm::catch_up ? first : deadline - (deadline - first) % period;
  }
  const Duration late = now - turn.point;
  const Duration::rep reached = late < period ? 0 : late / period;
  const Duration::rep skipped = rhythm == Rhythm::skip_missed ? reached : 0;
  turn.reached = static_cast<std::uint64_t>(reached);
  turn.skipped = static_cast<std::uint64_t>(skipped);
  const bool corrected = rhythm == Rhythm::skip_missed && -late > largest_adjustment;
  turn.next = corrected ? first_point_after(now, turn.point, period, turn.point)
                        : plus(turn.point + skipped * period, period);
  return turn;
}

}  // namespace belfry::detail
