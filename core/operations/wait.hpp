#pragma once

// These functions wait for a timer's run or its end. The handshake that wakes a waiter is in
// engine/waiters.hpp.

#include <functional>

#include "engine/engine_guard.hpp"
#include "operations/snapshot.hpp"

namespace belfry::detail {

/// Whether this thread is in the timer's run, its submit or its destruction, and so must not wait
/// for it. The timer records that, and not the thread, since user code may change threads.
[[nodiscard]] bool is_inside(const Snapshot& timer, ThreadId thread) noexcept;

/// Waits until the timer's slot is freed, or `enough(state)`. It returns at once from inside the
/// timer, and gives false only at `limit` on the system's steady clock. `enough` may become true
/// only at the end of a run, or when a pin is taken off.
bool wait_for(EngineGuard& guard, TimerKey key, Instant limit,
              const std::function<bool(State)>& enough = nullptr) noexcept;

inline void wait_for_end(EngineGuard& guard, TimerKey key) noexcept {
  if (guard.engine.storage.slots[index_of(key)].state_without_deadline().is_of(key)) [[unlikely]]
    guard.with_copy([key](EngineGuard& copy) { wait_for(copy, key, never); });
}

}  // namespace belfry::detail
