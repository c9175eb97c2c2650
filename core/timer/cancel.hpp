#pragma once

#include "engine/call.hpp"

namespace belfry::detail {

CancelResult cancel(Engine& engine, TimerId id) noexcept;
CancelResult cancel_and_wait(Engine& engine, TimerId id) noexcept;
CancelResult cancel(Call& call, TimerKey key) noexcept;

CancelResult disarm(Engine& engine, TimerKey key) noexcept;
CancelResult disarm_and_wait(Engine& engine, TimerKey key) noexcept;

/// Tick::stop, for a Timer and for any other timer.
void disarm_from_run(Engine& engine, TimerKey key) noexcept;
void make_run_last(Engine& engine, TimerKey key) noexcept;

/// Call this after a transition that a stop's sweep may have missed: see stop_gate.hpp.
inline void cancel_if_stopped(Call& call, TimerKey key) noexcept {
  if (call.engine.gate.closed()) [[unlikely]]
    call.with_copy([key](Call& copy) { cancel(copy, key); });
}

}  // namespace belfry::detail
