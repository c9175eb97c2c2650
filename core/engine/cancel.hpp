#pragma once

#include "engine/end.hpp"
#include "engine/notify.hpp"

namespace belfry::detail {

CancelResult cancel(Engine& engine, TimerId id) noexcept;
CancelResult cancel_and_wait(Engine& engine, TimerId id, Held held = Held::no) noexcept;
CancelResult cancel(CallGuard& call, TimerKey key) noexcept;

inline CancelResult cancel(Pinned& timer) noexcept {
  const CancelResult result = timer.slot.cancel(timer.call.thread());
  if (result == CancelResult::cancelled) {
    send_unless_queued(timer);
    end(timer, Ending::cancelled);
  }
  return result;
}

/// After a step that leaves a timer alive: see stop_gate.hpp.
inline void cancel_if_stopped(Pinned& timer) noexcept {
  if (timer.engine.gate.closed()) [[unlikely]]
    cancel(timer.call, timer.key);
}

}  // namespace belfry::detail
