#pragma once

#include "engine/engine_guard.hpp"

namespace belfry::detail {

CancelResult cancel(Engine& engine, TimerId id) noexcept;
CancelResult cancel_and_wait(Engine& engine, TimerId id) noexcept;
CancelResult cancel(EngineGuard& guard, TimerKey key) noexcept;

CancelResult disarm(Engine& engine, TimerKey key) noexcept;
CancelResult disarm_and_wait(Engine& engine, TimerKey key) noexcept;

/// These implement Tick::stop: the first for a Timer, and the second for any other timer.
void disarm_from_run(Engine& engine, TimerKey key) noexcept;
void make_run_last(Engine& engine, TimerKey key) noexcept;

/// Call this after a transition that a stop's sweep may have missed: see engine/stop_state.hpp.
inline void cancel_if_stopped(EngineGuard& guard, TimerKey key) noexcept {
  if (guard.engine.stop_state.requested()) [[unlikely]]
    guard.with_copy([key](EngineGuard& copy) { cancel(copy, key); });
}

}  // namespace belfry::detail
