#pragma once

// Turns the delay or the time point that a caller asks for into a deadline.

#include <algorithm>
#include <belfry/detail/when.hpp>

#include "engine/engine.hpp"
#include "slot/state.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// Whether this delay may count from an upper bound on the time: see engine/recent_time.hpp.
inline bool is_coarse(Traits traits, Duration delay) noexcept {
  return traits.has(Trait::coarse) && traits.clock() == ClockKind::steady &&
         delay >= shortest_coarse_delay;
}

/// Gives a steady time that is a little after the present, mostly without reading the clock. It
/// reads thread-local storage directly, so the calling function must not have run user code.
inline Instant upper_bound_on_now(const Engine& engine) noexcept {
  return seam::per_thread<ThisThread>().recent_time.upper_bound(engine.reading_lifetimes);
}

/// Gives the moment from which a timer's delay counts: the present or, if it is coarse, that bound.
inline Instant start_of_delay(const Engine& engine, Traits traits, Duration delay) noexcept {
  return is_coarse(traits, delay) ? upper_bound_on_now(engine) : engine.clocks.now(traits.clock());
}

/// Gives `when` as a deadline on `clock`, which has just read `now`, before jitter. A time that is
/// past becomes the present, with the origin `if_past`.
inline NextRun next_run_at(const Clocks& clocks, When when, ClockKind clock, Instant now,
                           Origin if_past = Origin::call) noexcept {
  if (when.is_delay) return {clock, plus(now, std::max(when.value, Duration::zero()))};
  const Instant wanted = clocks.convert(when, clock);
  return wanted < now ? NextRun{clock, now, if_past} : NextRun{clock, wanted};
}

/// Gives the origin of a deadline that is `delay` after a reading of the clock. With
/// Origin::interval, a later move can tell how recent that reading was: see `move_from_now`.
inline Origin origin_of(Instant deadline, Duration delay, Duration interval) noexcept {
  const bool tells_its_time =
      Duration::zero() <= interval && interval <= delay && deadline != never;
  return tells_its_time ? Origin::interval : Origin::call;
}

}  // namespace belfry::detail
