#pragma once

// These functions notify the timer thread that a slot has changed.
//
// Any thread may be frozen halfway, so a thread relies only on what another has finished. It may
// reuse a command that is already in the queue (slot/slot.hpp), but it always lowers the earliest
// queued deadline and reads the wake-up time for its own deadline. So a thread that is frozen in
// here delays only the change that it made itself.

#include "engine/engine_guard.hpp"
#include "operations/snapshot.hpp"
#include "os/compiler.hpp"
#include "time/log_scale.hpp"

namespace belfry::detail {

/// Sends a command, and returns its queue class. It returns none if the command went by the local
/// queue, for which no earliest queued deadline is kept.
BELFRY_HOT [[gnu::noinline]] inline QueueClasses send_command(Engine& engine, Sender& sender,
                                                              SlotIndex index, Slot& slot,
                                                              QueueClass queue_class) noexcept {
  if (queue_class < queue_class_of(Priority::high) &&
      engine.commands.local.push(sender.permit, index)) {
    return {};
  }
  bool needs_wakeup = false;
  slot.send_command(queue_class,
                    [&] { needs_wakeup = engine.commands.send(sender, queue_class, index); });
  if (needs_wakeup) engine.waker.wake_now();
  return QueueClasses::of(queue_class);
}

[[gnu::noinline]] inline void wake_for(Engine& engine, Traits traits, ClockKind clock,
                                       Instant deadline) noexcept {
  engine.waker.wake_by(clock, plus(deadline, log_scale::start_of(traits.slack_step())));
}

inline QueueClasses ensure_command(EngineGuard& guard, const Snapshot& timer,
                                   QueueClass wanted) noexcept {
  const QueueClasses waiting = timer.slot.waiting_commands();
  if (waiting.has_at_least(wanted)) [[likely]]
    return waiting;
  return send_command(guard.engine, guard.thread_state().sender, timer.index, timer.slot, wanted);
}

/// Call this when a timer no longer has a run ahead. That is not urgent, so it sets no deadline for
/// the timer thread.
inline void notify_of_removal(EngineGuard& guard, const Snapshot& timer) noexcept {
  ensure_command(guard, timer, queue_class_of(timer.traits.priority()));
}

/// Call this when a timer is Armed with a new deadline. `now` is about the present on its clock.
inline void notify_of_deadline(EngineGuard& guard, const Snapshot& timer, Instant now) noexcept {
  assert(timer.state.is_armed());
  const Instant deadline = timer.state.deadline();
  const ClockKind clock = timer.clock();
  const QueueClasses waiting =
      ensure_command(guard, timer, queue_class_of(timer.traits.priority(), deadline - now));
  if (!waiting.empty()) guard.engine.commands.note_queued_deadline(*waiting, clock, deadline);
  if (deadline < guard.engine.waker.wakeup_time(clock)) [[unlikely]]
    wake_for(guard.engine, timer.traits, clock, deadline);
}

}  // namespace belfry::detail
