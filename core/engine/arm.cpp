#include "engine/arm.hpp"

#include "engine/cancel.hpp"
#include "engine/jitter.hpp"
#include "engine/move.hpp"
#include "engine/wait.hpp"

namespace belfry::detail {
namespace {

TimerRef timer_at(Engine& engine, TimerKey key) noexcept {
  return {engine, key, engine.storage.slots[index_of(key)]};
}

[[gnu::noinline]] void pin_and_notify(CallGuard& call, TimerKey key, Duration resolution) noexcept {
  with_pin(call, key, false, [&](Pinned& timer) { return notify(timer, resolution), true; });
}

/// What follows a step to `after`. A run may have destroyed the handle by now, and its pin with it.
/// So this reads only the control word unpinned: if that is another timer's, none of this matters.
inline void follow_up(CallGuard& call, const TimerRef& timer, State after, bool command,
                      Duration resolution) noexcept {
  if (command && !timer.slot.control().queued(timer.traits.priority())) {
    pin_and_notify(call, timer.key, resolution);
  } else if (command) {
    wake_for(call.engine, after, timer.traits, resolution);
  }
  if (call.engine.gate.closed()) [[unlikely]]
    cancel(call, timer.key);
}

template <class Allowed>
inline bool arm_if(CallGuard& call, TimerKey key, When when, Duration resolution, Origin if_past,
                   const Allowed& allowed) noexcept {
  const TimerRef timer = timer_at(call.engine, key);
  if (call.engine.gate.closed()) return false;
  const bool coarse =
      timer.traits.clock() == ClockKind::steady && may_be_coarse(call.engine, when, resolution);
  for (State seen = timer.slot.state(); !seen.ending() && allowed(seen);) {
    // Only a timer that needs a command anyway gains by leaving the clock to the timer thread.
    if (coarse && (seen.is(Phase::idle) || seen.has_only_a_delay())) {
      const Instant delay = with_jitter(timer, seen, Instant{when.value});
      if (!timer.slot.arm_unstamped(seen, delay.time_since_epoch())) continue;
      follow_up(call, timer, seen.as(Phase::unstamped), true, resolution);
      return true;
    }
    NextRun next = next_run_at(call.engine.clocks, when, timer.traits.clock(), if_past);
    next.deadline = with_jitter(timer, seen, next.deadline);
    if (!timer.slot.arm(seen, next)) continue;
    follow_up(call, timer, {Phase::armed, next, seen.interval()},
              needs_command(seen, next.deadline), resolution);
    return true;
  }
  return false;
}

/// `before_step()` is called between each sight of the state and the step from it.
template <class BeforeStep>
inline CancelResult disarm(CallGuard& call, const TimerRef& timer,
                           const BeforeStep& before_step) noexcept {
  for (State seen = timer.slot.state();;) {
    before_step();
    if (seen.ending() || seen.is(Phase::idle)) {
      return seen.in_run() ? CancelResult::running : CancelResult::gone;
    }
    if (!timer.slot.disarm(seen)) continue;
    follow_up(call, timer, seen.as(Phase::idle), !seen.in_run(), {});
    return seen.in_run() ? CancelResult::running : CancelResult::cancelled;
  }
}

}  // namespace

BELFRY_HOT bool arm(Engine& engine, TimerKey key, When when, Duration resolution,
                    Origin if_past) noexcept {
  return with_call(engine, Held::no, false, [&](CallGuard& call) {
    return arm_if(call, key, when, resolution, if_past, [](State /*seen*/) { return true; });
  });
}

bool arm_unless_disarmed(Engine& engine, TimerKey key, When when) noexcept {
  return with_call(engine, Held::yes, false, [&](CallGuard& call) {
    return arm_if(call, key, when, {}, Origin::call,
                  [](State seen) { return !seen.is(Phase::running_disarmed); });
  });
}

BELFRY_HOT CancelResult disarm(Engine& engine, TimerKey key) noexcept {
  return with_call(engine, Held::no, CancelResult::gone,
                   [&](CallGuard& call) { return disarm(call, timer_at(engine, key), [] {}); });
}

// The count of turns changes only when the timer comes due again, which is after the run and the
// submit that this waits for. It is read before the step, so it is theirs.
CancelResult disarm_and_wait(Engine& engine, TimerKey key) noexcept {
  return with_call(engine, Held::no, CancelResult::gone, [&](CallGuard& call) {
    Slot& slot = engine.storage.slots[index_of(key)];
    if (!slot.pin_to_wait(generation_of(key))) return CancelResult::gone;
    Pinned timer(call, key, slot);
    const auto turn = [&] { return timer.extras()->turns.load(std::memory_order_seq_cst); };
    std::uint64_t awaited = 0;
    const CancelResult result = disarm(call, timer, [&] { awaited = turn(); });
    if (is_inside(timer, call.thread())) return result;
    wait_until(timer, [&] {
      const State state = slot.state();
      if (state.ending()) return turn() != awaited || is_over(timer);
      return (!state.in_run() && !timer.block().lease().borrowed()) || turn() != awaited;
    });
    return result;
  });
}

void release_timer(Engine& engine, TimerKey key) noexcept {
  with_call(engine, Held::yes, false, [&](CallGuard& call) {
    Pinned timer(call, key, engine.storage.slots[index_of(key)]);
    cancel(timer);
    if (!is_inside(timer, call.thread())) wait_until(timer, [&] { return is_over(timer); });
    return true;
  });
}

}  // namespace belfry::detail
