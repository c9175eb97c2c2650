#pragma once

#include <belfry/detail/when.hpp>
#include <belfry/policy.hpp>
#include <optional>

#include "engine/pinned.hpp"

namespace belfry::detail {

bool reset(Engine& engine, TimerId id, When when) noexcept;
bool refresh(Engine& engine, TimerId id) noexcept;
bool set_interval(Engine& engine, TimerId id, Duration interval, From from);
std::optional<Duration> remaining(Engine& engine, TimerId id) noexcept;

/// Reads the clock, and gives `when` as a deadline on it, before jitter. A time that is past
/// becomes the present, with the origin `if_past`.
inline NextRun next_run_at(const Clocks& clocks, When when, ClockKind clock,
                           Origin if_past = Origin::call) noexcept {
  const Instant now = clocks.now(clock);
  if (when.is_delay) return {plus(now, larger(when.value, Duration::zero()))};
  const Instant wanted = clocks.convert(when, clock);
  return wanted < now ? NextRun{now, if_past} : NextRun{wanted};
}

/// For a deadline that is this long after a reading of the clock.
inline Origin origin_of(Instant deadline, Duration delay, Duration interval) noexcept {
  const bool tells_its_time =
      Duration::zero() <= interval && interval <= delay && deadline != never;
  return tells_its_time ? Origin::interval : Origin::call;
}

/// Whether a delay may wait for the timer thread to stamp it. One within the resolution gains
/// little, and might be more than doubled.
inline bool may_be_coarse(const Engine& engine, When when, Duration resolution) noexcept {
  return resolution > Duration::zero() && engine.stamps_coarse_timers && when.is_delay &&
         when.value >= resolution;
}

/// Whether the timer thread must hear of a step from `before` to this deadline. Of a postponement
/// it need not: it finds that when the old deadline comes up. A runner tells it when the run ends.
inline bool needs_command(State before, Instant deadline) noexcept {
  return before.is(Phase::armed) ? deadline < before.deadline() : !before.in_run();
}

}  // namespace belfry::detail
