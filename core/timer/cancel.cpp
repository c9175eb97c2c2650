// Taking runs away. A cancel and a disarm race the start of a run for the same state, so exactly
// one side wins, and what they return is what that state was.

#include "timer/cancel.hpp"

#include <optional>

#include "os/compiler.hpp"
#include "timer/end.hpp"
#include "timer/tell.hpp"
#include "timer/wait.hpp"

namespace belfry::detail {
namespace {

// A transition that fails has lost a race, and the loop looks at the new state.
inline CancelResult cancel_in(Call& call, TimerKey key) noexcept {
  for (Snapshot timer(call.engine, index_of(key)); timer.state.is_of(key); timer.reload()) {
    const State seen = timer.state;
    switch (seen.phase()) {
      case Phase::idle:
      case Phase::armed:
      case Phase::due:
        if (!timer.change(seen.ending(call.thread()))) continue;
        tell_of_removal(call, timer);
        end(call, timer, Outcome::cancelled);
        return CancelResult::cancelled;
      case Phase::running:
        if (seen.has(Flag::last)) return CancelResult::running;
        if (!timer.change(seen.made_last().with(Flag::cancelled))) continue;
        return CancelResult::running;
      case Phase::ending:
      case Phase::free:
        return CancelResult::gone;
    }
  }
  return CancelResult::gone;
}

/// One attempt at a disarm. It gives nothing if it has lost a race.
inline std::optional<CancelResult> try_disarm(Call& call, Snapshot& timer, TimerKey key) noexcept {
  const State seen = timer.state;
  if (!seen.is_of(key)) return CancelResult::gone;
  switch (seen.phase()) {
    case Phase::armed:
    case Phase::due:
      if (!timer.change(seen.disarmed())) return std::nullopt;
      tell_of_removal(call, timer);
      cancel_if_stopped(call, key);
      return CancelResult::cancelled;
    case Phase::running:
      if (!seen.has(Flag::last) && !timer.change(seen.disarmed())) return std::nullopt;
      return CancelResult::running;
    case Phase::idle:
    case Phase::ending:
    case Phase::free:
      break;
  }
  return CancelResult::gone;
}

}  // namespace

[[gnu::noinline]] CancelResult cancel(Call& call, TimerKey key) noexcept {
  return cancel_in(call, key);
}

BELFRY_HOT [[gnu::noinline]] CancelResult cancel(Engine& engine, TimerId id) noexcept {
  if (!engine.owns(id)) return CancelResult::gone;
  Call call(engine, Call::AtEntry{});
  return call ? cancel_in(call, key_of(id)) : CancelResult::gone;
}

BELFRY_HOT CancelResult cancel_and_wait(Engine& engine, TimerId id) noexcept {
  if (!engine.owns(id)) return CancelResult::gone;
  Call call(engine, Call::AtEntry{});
  if (!call) return CancelResult::gone;
  const CancelResult result = cancel_in(call, key_of(id));
  wait_for_end(call, key_of(id));
  return result;
}

BELFRY_HOT CancelResult disarm(Engine& engine, TimerKey key) noexcept {
  Call call(engine, Call::AtEntry{});
  if (!call) return CancelResult::gone;
  for (Snapshot timer(engine, index_of(key));; timer.reload()) {
    if (const std::optional<CancelResult> result = try_disarm(call, timer, key)) return *result;
  }
}

// A Timer gets a new ticket each time that it is handed out, and that is only after its last run
// and submit. So the ticket that goes with the disarmed state names what must be waited for.
CancelResult disarm_and_wait(Engine& engine, TimerKey key) noexcept {
  Call call(engine);
  if (!call) return CancelResult::gone;
  const Field<Ticket>& ticket = engine.storage.tickets[index_of(key)];
  Ticket awaited{};
  std::optional<CancelResult> result;
  for (Snapshot timer(engine, index_of(key)); !result; timer.reload()) {
    awaited = ticket.get();
    if (timer.is_current()) result = try_disarm(call, timer, key);
  }
  wait_for(call, key, never, [&](State state) {
    return (state.pending() && !state.has(Flag::pinned)) || ticket.get() != awaited;
  });
  return *result;
}

// A run that arm_within has promised stays at the deadline that it has now.
void disarm_from_run(Engine& engine, TimerKey key) noexcept {
  for (Snapshot timer(engine, index_of(key)); !timer.state.has(Flag::last); timer.reload()) {
    const State seen = timer.state;
    const bool promised = seen.has(Flag::promised);
    if (timer.change(promised ? seen.without(Flag::or_sooner) : seen.disarmed())) return;
  }
}

void make_run_last(Engine& engine, TimerKey key) noexcept {
  Snapshot timer(engine, index_of(key));
  while (!timer.state.has(Flag::last) && !timer.change(timer.state.made_last())) timer.reload();
}

}  // namespace belfry::detail
