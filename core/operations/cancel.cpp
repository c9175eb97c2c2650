// A cancel or a disarm races the start of a run, and its result must say who won. Both sides
// compare-and-swap the same state, so exactly one succeeds. Say a timer is Due. If the cancel makes
// it Ending first, the worker's swap fails and the callback never starts. If the worker makes it
// Running first, the cancel's swap fails, and it looks again and finds the run under way or over.

#include "operations/cancel.hpp"

#include <optional>

#include "operations/end.hpp"
#include "operations/notify.hpp"
#include "operations/wait.hpp"
#include "os/compiler.hpp"

namespace belfry::detail {
namespace {

// A transition that fails has lost a race, and the loop looks at the new state.
inline CancelResult cancel_in(EngineGuard& guard, TimerKey key) noexcept {
  for (Snapshot timer(guard.engine, index_of(key)); timer.state.is_of(key); timer.reload()) {
    const State seen = timer.state;
    switch (seen.phase()) {
      case Phase::idle:
      case Phase::armed:
      case Phase::due:
        if (!timer.try_transition(seen.ending(guard.thread()))) continue;
        notify_of_removal(guard, timer);
        end(guard, timer, Outcome::cancelled);
        return CancelResult::cancelled;
      case Phase::running:
        if (seen.has(Flag::last)) return CancelResult::running;
        if (!timer.try_transition(seen.made_last().with(Flag::cancelled))) continue;
        return CancelResult::running;
      case Phase::ending:  // the callable may not be destroyed yet: cancel_and_wait waits for that
      case Phase::free:
        return CancelResult::gone;
    }
  }
  return CancelResult::gone;
}

/// Makes one attempt at a disarm, and returns nothing if it has lost a race.
inline std::optional<CancelResult> try_disarm(EngineGuard& guard, Snapshot& timer,
                                              TimerKey key) noexcept {
  const State seen = timer.state;
  if (!seen.is_of(key)) return CancelResult::gone;
  switch (seen.phase()) {
    case Phase::armed:
    case Phase::due:
      if (!timer.try_transition(seen.disarmed())) return std::nullopt;
      notify_of_removal(guard, timer);
      cancel_if_stopped(guard, key);
      return CancelResult::cancelled;
    case Phase::running:
      if (!seen.has(Flag::last) && !timer.try_transition(seen.disarmed())) return std::nullopt;
      return CancelResult::running;
    case Phase::idle:
    case Phase::ending:
    case Phase::free:
      break;
  }
  return CancelResult::gone;
}

}  // namespace

[[gnu::noinline]] CancelResult cancel(EngineGuard& guard, TimerKey key) noexcept {
  return cancel_in(guard, key);
}

BELFRY_HOT [[gnu::noinline]] CancelResult cancel(Engine& engine, TimerId id) noexcept {
  if (!engine.owns(id)) return CancelResult::gone;
  EngineGuard guard(engine, EngineGuard::AtEntry{});
  return guard ? cancel_in(guard, key_of(id)) : CancelResult::gone;
}

BELFRY_HOT [[gnu::noinline]] CancelResult cancel_and_wait(Engine& engine, TimerId id) noexcept {
  if (!engine.owns(id)) return CancelResult::gone;
  EngineGuard guard(engine, EngineGuard::AtEntry{});
  if (!guard) return CancelResult::gone;
  const CancelResult result = cancel_in(guard, key_of(id));
  wait_for_end(guard, key_of(id));
  return result;
}

BELFRY_HOT [[gnu::noinline]] CancelResult disarm(Engine& engine, TimerKey key) noexcept {
  EngineGuard guard(engine, EngineGuard::AtEntry{});
  if (!guard) return CancelResult::gone;
  for (Snapshot timer(engine, index_of(key));; timer.reload()) {
    if (const std::optional<CancelResult> result = try_disarm(guard, timer, key)) return *result;
  }
}

// The wait must not extend to a later run, if another thread arms the Timer again. A Timer gets a
// new ticket each time that it is dispatched, and that is only after its previous run and submit.
// So the ticket that goes with the disarmed state names what must be waited for.
CancelResult disarm_and_wait(Engine& engine, TimerKey key) noexcept {
  EngineGuard guard(engine);
  if (!guard) return CancelResult::gone;
  const Field<Ticket>& ticket = engine.storage.tickets[index_of(key)];
  Ticket awaited{};
  std::optional<CancelResult> result;
  for (Snapshot timer(engine, index_of(key)); !result; timer.reload()) {
    awaited = ticket.get();
    if (timer.is_current()) result = try_disarm(guard, timer, key);
  }
  wait_for(guard, key, never, [&](State state) {
    return (state.pending() && !state.has(Flag::pinned)) || ticket.get() != awaited;
  });
  return *result;
}

// A run that arm_within has promised stays at the deadline that it has now.
void disarm_from_run(Engine& engine, TimerKey key) noexcept {
  for (Snapshot timer(engine, index_of(key)); !timer.state.has(Flag::last); timer.reload()) {
    const State seen = timer.state;
    const bool promised = seen.has(Flag::promised);
    if (timer.try_transition(promised ? seen.without(Flag::or_sooner) : seen.disarmed())) return;
  }
}

void make_run_last(Engine& engine, TimerKey key) noexcept {
  Snapshot timer(engine, index_of(key));
  while (!timer.state.has(Flag::last) && !timer.try_transition(timer.state.made_last()))
    timer.reload();
}

}  // namespace belfry::detail
