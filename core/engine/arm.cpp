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

/// `before_step()` is called between each sight of the state and the step from it. A step that
/// succeeds is followed by `after_step(before)`.
template <class BeforeStep, class AfterStep>
inline CancelResult disarm(Slot& slot, const BeforeStep& before_step,
                           const AfterStep& after_step) noexcept {
  for (State seen = slot.state();;) {
    before_step();
    if (seen.ending() || seen.is(Phase::idle)) {
      return seen.in_run() ? CancelResult::running : CancelResult::gone;
    }
    if (!slot.disarm(seen)) continue;
    after_step(seen);
    return seen.in_run() ? CancelResult::running : CancelResult::cancelled;
  }
}

[[gnu::noinline]] void follow_up_disarm(const TimerRef& timer, State before) noexcept {
  CallGuard call(timer.engine, Held::no);
  follow_up(call, timer, before.as(Phase::idle), !before.in_run(), {});
}

}  // namespace

BELFRY_HOT bool arm(Engine& engine, TimerKey key, When when, Duration resolution,
                    Origin if_past) noexcept {
  return with_call(engine, Held::no, false, [&](CallGuard& call) {
    const auto always = [](State /*seen*/) { return true; };
    // The first is the common case, compiled for itself.
    return when.is_delay && resolution == Duration::zero()
               ? arm_if(call, key, When{when.value}, {}, Origin::call, always)
               : arm_if(call, key, when, resolution, if_past, always);
  });
}

bool arm_unless_disarmed(Engine& engine, TimerKey key, When when) noexcept {
  return with_call(engine, Held::yes, false, [&](CallGuard& call) {
    return arm_if(call, key, when, {}, Origin::call,
                  [](State seen) { return !seen.is(Phase::running_disarmed); });
  });
}

// It starts no run, so the handle keeps the engine throughout. With a command on its way already,
// it needs nothing of this thread's record either.
BELFRY_HOT CancelResult disarm(Engine& engine, TimerKey key) noexcept {
  if (engine.inert()) return CancelResult::gone;
  Slot& slot = engine.storage.slots[index_of(key)];
  return disarm(
      slot, [] {},
      [&](State before) {
        if (slot.control().queued(slot.traits().priority()) && !engine.gate.closed()) return;
        follow_up_disarm({engine, key, slot}, before);
      });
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
    const CancelResult result = disarm(
        slot, [&] { awaited = turn(); },
        [&](State before) {
          follow_up(call, timer, before.as(Phase::idle), !before.in_run(), {});
        });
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
