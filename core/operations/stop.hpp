#pragma once

#include <belfry/policy.hpp>

#include "engine/engine.hpp"

namespace belfry::detail {

/// Refuses new timers, and cancels those that `mode` does not spare. Only the first call does
/// anything.
void stop(Engine& engine, Stop mode) noexcept;

/// Cancels every timer but those whose runs the stop spares. The timer thread calls it once it has
/// dispatched those runs.
void cancel_all_but_spared_runs(Engine& engine) noexcept;
/// Cancels those too, once nothing is left to run them.
void cancel_all(Engine& engine) noexcept;

/// Whether this thread is one of the scheduler's own, or is inside any of its timers.
[[nodiscard]] bool is_inside(Engine& engine) noexcept;

/// After a stop, waits until every slot is free. Returns false at `limit` on the system's steady
/// clock, and at once if it is called from inside the scheduler.
bool wait_for_all(Engine& engine, Instant limit = never) noexcept;

}  // namespace belfry::detail
