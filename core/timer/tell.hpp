#pragma once

// Telling the timer thread that a slot has changed.
//
// A thread relies only on what another has finished. It may use a command that is already in the
// queue (slot.hpp), but it always lowers the mark and reads the alarm for its own deadline. So a
// thread that is frozen in here holds up only the change that it made itself.

#include "engine/call.hpp"
#include "os/compiler.hpp"
#include "time/log_scale.hpp"
#include "timer/snapshot.hpp"

namespace belfry::detail {

/// Gives the urgency of the command, or none if it went by the local queue and needs no mark.
BELFRY_HOT [[gnu::noinline]] inline Urgencies send_command(Engine& engine, Sender& sender,
                                                           SlotIndex index, Slot& slot,
                                                           Urgency urgency) noexcept {
  if (urgency < urgency_of(Priority::high) && engine.commands.local.push(sender.permit, index)) {
    return {};
  }
  bool backlog = false;
  slot.send_command(urgency, [&] { backlog = engine.commands.send(sender, urgency, index); });
  if (backlog) engine.doorbell.wake_now();
  return Urgencies::of(urgency);
}

[[gnu::noinline]] inline void wake_for(Engine& engine, Traits traits, ClockKind clock,
                                       Instant deadline) noexcept {
  engine.doorbell.wake_by(clock, plus(deadline, log_scale::start_of(traits.slack_step())));
}

inline Urgencies have_command(Call& call, const Snapshot& timer, Urgency wanted) noexcept {
  const Urgencies waiting = timer.slot.waiting_commands();
  if (waiting.has_at_least(wanted)) [[likely]]
    return waiting;
  return send_command(call.engine, call.caller().sender, timer.index, timer.slot, wanted);
}

/// For a timer that has no run ahead any more. Nothing is urgent about that.
inline void tell_of_removal(Call& call, const Snapshot& timer) noexcept {
  have_command(call, timer, urgency_of(timer.traits.priority()));
}

/// For a timer that is Armed with a deadline. `now` is any recent reading of its clock.
inline void tell_of_deadline(Call& call, const Snapshot& timer, Instant now) noexcept {
  assert(timer.state.waiting());
  const Instant deadline = timer.state.deadline();
  const ClockKind clock = timer.clock();
  const Urgencies waiting =
      have_command(call, timer, urgency_of(timer.traits.priority(), deadline - now));
  if (!waiting.empty()) call.engine.commands.lower_mark(*waiting, clock, deadline);
  if (deadline < call.engine.doorbell.alarm(clock)) [[unlikely]]
    wake_for(call.engine, timer.traits, clock, deadline);
}

}  // namespace belfry::detail
