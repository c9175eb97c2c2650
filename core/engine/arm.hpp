#pragma once

// What a Timer does. Its handle keeps the slot pinned, so these take no pin for their step.

#include <belfry/detail/when.hpp>

#include "engine/engine.hpp"

namespace belfry::detail {

/// `if_past` is the origin of a deadline whose time point has passed.
bool arm(Engine& engine, TimerKey key, When when, Duration resolution, Origin if_past) noexcept;
CancelResult disarm(Engine& engine, TimerKey key) noexcept;
CancelResult disarm_and_wait(Engine& engine, TimerKey key) noexcept;

/// Tick::again, by the runner, whose pin does as well as the handle's.
bool arm_unless_disarmed(Engine& engine, TimerKey key, When when) noexcept;

/// Ends the timer, waits for it, and drops the handle's pin.
void release_timer(Engine& engine, TimerKey key) noexcept;

}  // namespace belfry::detail
