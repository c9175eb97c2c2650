#pragma once

// From what a caller asks for to a deadline.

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

/// The moment from which a timer's delay counts: the present or, if it is coarse, a little later.
/// It reads thread-local storage directly, so the calling function must not have run user code.
inline Instant start_of_delay(const Engine& engine, Traits traits, Duration delay) noexcept {
  if (!is_coarse(traits, delay)) return engine.clocks.now(traits.clock());
  return seam::per_thread<ThisThread>().recent_time.upper_bound(engine.reading_lifetimes);
}

/// `when` as a deadline on `clock`, which has just read `now`, before jitter. A time that is past
/// becomes the present, with the origin `if_past`.
inline NextRun next_run_at(const Clocks& clocks, When when, ClockKind clock, Instant now,
                           Origin if_past = Origin::call) noexcept {
  if (when.is_delay) return {clock, plus(now, std::max(when.value, Duration::zero()))};
  const Instant wanted = clocks.convert(when, clock);
  return wanted < now ? NextRun{clock, now, if_past} : NextRun{clock, wanted};
}

/// The origin of a deadline that is `delay` after a reading of the clock.
inline Origin origin_of(Instant deadline, Duration delay, Duration interval) noexcept {
  const bool tells_its_time =
      Duration::zero() <= interval && interval <= delay && deadline != never;
  return tells_its_time ? Origin::interval : Origin::call;
}

}  // namespace belfry::detail
