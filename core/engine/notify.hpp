#pragma once

// Telling the timer thread that a slot has changed.

#include "engine/pinned.hpp"

namespace belfry::detail {

inline void send(CallGuard& call, SlotIndex index, Priority priority) noexcept {
  if (call.engine.commands.send(call.caller().lanes[priority], priority, index)) {
    call.engine.doorbell.wake_now();
  }
}

inline void send_unless_queued(Pinned& timer) noexcept {
  const Priority priority = timer.traits.priority();
  if (timer.slot.mark_queued(priority)) send(timer.call, timer.index(), priority);
}

/// Makes sure that the timer thread drains in time for a timer in this state. `resolution` is how
/// long one that is Unstamped may wait for its stamp.
inline void wake_for(Engine& engine, State state, Traits traits, Duration resolution) noexcept {
  if (state.is(Phase::armed)) {
    engine.doorbell.wake_by(traits.clock(), state.deadline(), traits.slack());
  } else if (state.is(Phase::unstamped)) {
    resolution > Duration::zero() ? engine.doorbell.wake_within(resolution)
                                  : engine.doorbell.wake_now();
  }
}

/// Sends the command, and rings if need be.
///
/// The state is read after the command is sent, not passed in: another thread may have set an
/// earlier deadline meanwhile, relied on this command, and rung before it was there to be found.
[[gnu::noinline]] inline void notify(Pinned& timer, Duration resolution = {}) noexcept {
  send_unless_queued(timer);
  wake_for(timer.engine, timer.slot.state(), timer.traits, resolution);
}

}  // namespace belfry::detail
