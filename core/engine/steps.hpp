#pragma once

// The steps that adding, cancelling, moving, running and stopping have in common.

#include "engine/call.hpp"
#include "engine/engine.hpp"

namespace belfry::detail {

inline void Engine::send(Caller& caller, SlotIndex index) noexcept {
  if (commands_.send(caller.lane, index)) doorbell_.wake_now();
}

inline void Engine::send_unless_queued(Pinned& timer) noexcept {
  if (timer.slot.mark_queued()) send(timer.caller, timer.index());
}

/// Tells the timer thread that the state has changed.
///
/// The deadline is read after the command is sent, not passed in: another mover may have set an
/// earlier one meanwhile, relied on this command, and rung before it was there to be found.
inline void Engine::notify(Pinned& timer) noexcept {
  send_unless_queued(timer);
  const State state = timer.slot.state();
  if (state.is_armed()) {
    doorbell_.wake_by(timer.traits.clock(), plus(state.deadline(), timer.traits.slack()));
  }
}

inline CancelResult Engine::cancel(Pinned& timer) noexcept {
  const CancelResult result = timer.slot.cancel();
  if (result == CancelResult::cancelled) {
    send_unless_queued(timer);
    end(timer, Ending::cancelled);
  }
  return result;
}

inline void Engine::count_end(Caller& caller, Ending ending) noexcept {
  (ending == Ending::finished ? caller.counters.finished : caller.counters.cancelled).add();
  if (max_timers_ != 0) admitted_.fetch_sub(1, std::memory_order_relaxed);
}

/// By the thread that set Dying. The counts come first, so a capture's destructor finds them right.
inline void Engine::end(Pinned& timer, Ending ending) noexcept {
  count_end(timer.caller, ending);
  if (!timer.traits.bare()) destroy_user_objects(timer.key, timer.slot, timer.extras());
  timer.slot.step_alone(State::dead());
  timer.mark_ended();
}

}  // namespace belfry::detail
