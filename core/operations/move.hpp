#pragma once

#include <belfry/detail/when.hpp>
#include <belfry/policy.hpp>

#include "engine/engine_guard.hpp"
#include "operations/snapshot.hpp"

namespace belfry::detail {

bool reset(Engine& engine, TimerId id, When when) noexcept;
bool refresh(Engine& engine, TimerId id) noexcept;
bool set_interval(Engine& engine, TimerId id, Duration interval, From from);

bool arm_after(Engine& engine, TimerKey key, Duration delay) noexcept;
bool arm_at(Engine& engine, TimerKey key, When when) noexcept;
bool arm_within(Engine& engine, TimerKey key, Duration delay) noexcept;
/// Implements Timer::arm with no argument, if the Schedule gives only an interval for the first
/// run.
bool arm_after_interval(Engine& engine, TimerKey key) noexcept;
/// Does the same if the Schedule's `first` run is at a time point.
bool arm_as_scheduled(Engine& engine, TimerKey key, When first) noexcept;
/// Implements Tick::again on a Timer.
bool arm_from_run(Engine& engine, TimerKey key, When when) noexcept;

/// Whether the snapshot is of this timer, which may still get another run.
[[nodiscard]] bool may_be_armed(const Snapshot& timer, TimerKey key) noexcept;

/// Makes one attempt to leave the run ahead where it is. `kept` is the snapshot's state, perhaps
/// with more flags.
[[nodiscard]] bool try_keep(Snapshot& timer, State kept) noexcept;

/// Makes one attempt at a move from the snapshot's state to `next`. `now` is a recent reading of
/// the new deadline's clock. It makes its own EngineGuard if it needs one.
bool try_move(Snapshot& timer, State next, Instant now) noexcept;

}  // namespace belfry::detail
