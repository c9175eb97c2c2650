#pragma once

#include <belfry/policy.hpp>

#include "engine/engine.hpp"

// The callers of these keep the engine alive.
namespace belfry::detail {

/// Refuses new timers, and cancels those that `mode` does not spare.
void stop(Engine& engine, Stop mode) noexcept;

/// Cancels what a stop spared, once nothing is left to run it.
void cancel_spared(Engine& engine) noexcept;

/// Whether this thread is one of the scheduler's own, or is inside any of its timers.
[[nodiscard]] bool is_inside(Engine& engine) noexcept;

/// After a stop, waits until every timer is over. False at `limit` on the steady clock, and at once
/// from inside the scheduler.
bool wait_for_all(Engine& engine, Instant limit = never) noexcept;

}  // namespace belfry::detail
