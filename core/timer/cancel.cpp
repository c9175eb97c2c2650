// Taking runs away. A cancel and a disarm race the start of a run for the same state, so exactly
// one side wins, and what they return is what that state was.

#include "timer/cancel.hpp"

#include "os/compiler.hpp"
#include "timer/end.hpp"
#include "timer/tell.hpp"
#include "timer/wait.hpp"

namespace belfry::detail {
namespace {

inline CancelResult cancel_in(Call& call, TimerKey key) noexcept {
  Snapshot timer(call.engine, index_of(key));
  for (;; timer.reload()) {
    const State seen = timer.state;
    if (seen.is_of(key) && seen.pending()) [[likely]] {
      if (timer.change(seen.ending(call.thread()))) [[likely]]
        break;
    } else if (!timer.is_live(key)) {
      return CancelResult::gone;
    } else if (seen.has(Flag::last) || timer.change(seen.made_last().with(Flag::cancelled))) {
      return CancelResult::running;
    }
  }
  tell_of_removal(call, timer);
  end(call, timer, Outcome::cancelled);
  return CancelResult::cancelled;
}

/// `on_sight(timer)` is called for each state that is seen, before any transition from it.
template <class OnSight>
inline CancelResult disarm_in(Call& call, TimerKey key, const OnSight& on_sight) noexcept {
  Snapshot timer(call.engine, index_of(key));
  for (;; timer.reload()) {
    const State seen = timer.state;
    if (!on_sight(timer)) continue;
    if (!timer.is_live(key) || seen.is(Phase::idle)) return CancelResult::gone;
    if (seen.has(Flag::last)) return CancelResult::running;
    if (!timer.change(seen.disarmed())) continue;
    if (seen.is(Phase::running)) return CancelResult::running;
    tell_of_removal(call, timer);
    cancel_if_stopped(call, key);
    return CancelResult::cancelled;
  }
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
  return disarm_in(call, key, [](const Snapshot& /*timer*/) { return true; });
}

// A Timer gets a new ticket each time that it is handed out, and that is only after its last run
// and submit. So the ticket that goes with the disarmed state names what must be waited for.
CancelResult disarm_and_wait(Engine& engine, TimerKey key) noexcept {
  Call call(engine);
  if (!call) return CancelResult::gone;
  const Field<Ticket>& ticket = engine.storage.tickets[index_of(key)];
  Ticket awaited{};
  const CancelResult result = disarm_in(call, key, [&](const Snapshot& timer) {
    awaited = ticket.get();
    return timer.is_current();
  });
  wait_for(call, key, never, [&](State state) {
    return (state.pending() && !state.has(Flag::pinned)) || ticket.get() != awaited;
  });
  return result;
}

// Only the Timer's own schedule is taken away from a run that arm_within has promised.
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
