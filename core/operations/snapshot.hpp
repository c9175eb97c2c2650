#pragma once

#include <algorithm>

#include "engine/engine.hpp"
#include "repeat/jitter.hpp"
#include "slot/slot.hpp"

namespace belfry::detail {

/// A slot as one thread saw it. The slot may pass to another timer at any moment, so what is read
/// through a snapshot is this timer's only if the state is still the same afterwards.
/// `try_transition` or `is_current` proves that: see slot/slot.hpp. Otherwise the values are
/// harmless nonsense.
struct Snapshot {
  Snapshot(Engine& owner, SlotIndex number, Slot& home) noexcept
      : engine(owner), index(number), slot(home), state(home.state()), traits(home.traits()) {}
  Snapshot(Engine& owner, SlotIndex number) noexcept
      : Snapshot(owner, number, owner.storage.slots[number]) {}
  /// Takes a state that this thread already has, instead of reading the slot.
  Snapshot(Engine& owner, SlotIndex number, Slot& home, State set, Traits fixed) noexcept
      : engine(owner), index(number), slot(home), state(set), traits(fixed) {}

  void reload() noexcept {
    state = slot.state();
    traits = slot.traits();
  }
  [[nodiscard]] bool is_current() const noexcept { return slot.state() == state; }
  /// Makes a transition from `state`. If that fails, the caller must reload.
  [[nodiscard]] bool try_transition(State next) noexcept {
    if (!slot.try_transition(state, next)) [[unlikely]]
      return false;
    state = next;
    return true;
  }

  [[nodiscard]] TimerKey key() const noexcept { return state.key(index); }
  /// Whether the slot holds this timer, and it has not ended.
  [[nodiscard]] bool is_live(TimerKey timer) const noexcept {
    return state.is_of(timer) && state.live();
  }
  /// The clock of its deadline. Delays count on `traits.clock()`, with which it was added.
  [[nodiscard]] ClockKind clock() const noexcept { return state.clock(); }
  [[nodiscard]] Instant now() const noexcept { return engine.clocks.now(clock()); }
  [[nodiscard]] ReadyRun ready_run() const noexcept { return {key(), state.deadline(), clock()}; }
  /// Whether its run is due by this time. A wall timer stays due if the clock is set back. Only a
  /// steady timer is ever Due ahead of its deadline: see dispatch/early_wake.hpp.
  [[nodiscard]] bool is_due(Instant time) const noexcept {
    if (state.is(Phase::due) && clock() != ClockKind::steady) return true;
    return (state.is(Phase::due) || state.is_armed()) && state.deadline() <= time;
  }
  [[nodiscard]] RepeatState& repeat_state() const noexcept {
    return engine.storage.repeat_states[index];
  }

  [[nodiscard]] Duration interval() const noexcept {
    if (state.interval_cell() == IntervalCell::in_slot) [[likely]]
      return unpack_interval(slot.first_interval());
    return engine.storage.intervals[index].read(state.interval_cell());
  }
  /// The interval of a periodic timer. It is safe to divide by, even if the snapshot is stale.
  [[nodiscard]] Duration period() const noexcept { return std::max(interval(), Duration{1}); }

  /// The jitter that is part of the state's deadline.
  [[nodiscard]] Duration jitter() const noexcept {
    if (!traits.has(Trait::jitter)) [[likely]]
      return Duration::zero();
    return draw(engine, index, state);
  }
  /// The state's deadline without its jitter.
  [[nodiscard]] Instant point() const noexcept {
    if (!traits.has(Trait::jitter) || state.deadline() >= never) [[likely]]
      return state.deadline();
    return state.deadline() - jitter();
  }
  /// The deadline to put in the next state, for a run at this point.
  [[nodiscard]] Instant with_jitter(Instant point) const noexcept {
    if (!traits.has(Trait::jitter) || point >= never) [[likely]]
      return point;
    return plus(point, draw_next(engine, index, state));
  }

  [[nodiscard]] NextRun with_jitter(NextRun run) const noexcept {
    return {run.clock, with_jitter(run.deadline), run.origin};
  }

  /// The deadline after the one in the state, if that run starts on time. A late start can only
  /// make it later. It is `never` if the timer has no grid, or if it cannot be known yet.
  [[nodiscard]] Instant following_deadline() const noexcept {
    if (!traits.has_grid() || state.origin() == Origin::past_time) return never;
    return with_jitter(plus(point(), period()));
  }

  Engine& engine;
  const SlotIndex index;
  Slot& slot;
  State state;
  Traits traits;

 private:
  [[gnu::noinline, gnu::cold]] static Duration draw(const Engine& owner, SlotIndex number,
                                                    State seen) noexcept {
    return draw_jitter(owner.seed, seen.key(number), seen.version(),
                       owner.storage.repeat_states[number].max_jitter());
  }
  [[gnu::noinline, gnu::cold]] static Duration draw_next(const Engine& owner, SlotIndex number,
                                                         State seen) noexcept {
    return draw(owner, number, seen.with_next_version());
  }
};

}  // namespace belfry::detail
