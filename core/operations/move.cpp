// Every call that sets a deadline is the one move below, with a rule of its own for the deadline.
//
// A move sees the state, then reads the clock, and then swaps that state for the next. No other
// transition falls between its reading and its effect, so moves take effect in the order of their
// readings. `move_from_now` reads the clock first, and then checks that this order still holds.
//
// Most moves are postponements, and those need not notify the timer thread: it finds the later
// deadline when the old one comes up. But it may never have learned of the old one either, if the
// thread that set it was frozen before it could notify. So a postponement sends nothing only if the
// state is `registered`. Otherwise it notifies the timer thread of the old deadline itself, and
// then sets that flag along with the new one.

#include "operations/move.hpp"

#include <algorithm>
#include <optional>

#include "operations/cancel.hpp"
#include "operations/deadline.hpp"
#include "operations/notify.hpp"
#include "os/compiler.hpp"
#include "repeat/grid.hpp"

namespace belfry::detail {
namespace {

/// The states from which a move may start, besides being live and not in the last run.
enum class Needs : std::uint8_t { nothing, run_ahead, no_disarm };

bool allows(const Snapshot& timer, TimerKey key, Needs needs) noexcept {
  const State seen = timer.state;
  if (!seen.is_of(key) || timer.engine.stopped()) [[unlikely]]
    return false;
  if (needs == Needs::run_ahead) return seen.has(Flag::ahead);
  if (needs == Needs::no_disarm && seen.has(Flag::disarmed)) return false;
  return seen.live() && !seen.has(Flag::last);
}

/// `attempt(timer)` reads the clock and calls `commit`, and says whether the move is done.
template <class Attempt>
bool move(Engine& engine, TimerKey key, Needs needs, const Attempt& attempt) {
  for (Snapshot timer(engine, index_of(key)); allows(timer, key, needs); timer.reload()) {
    if (attempt(timer)) return true;
  }
  return false;
}

/// Makes the transition of a move that the timer thread may have to learn of. During a run there is
/// no need, as the runner notifies it when it finishes.
inline bool commit_and_notify(Snapshot& timer, State next, Instant now) noexcept {
  assert(timer.traits.has(Trait::reusable) || timer.state.has(Flag::ahead) || !timer.is_current());
  if (timer.state.is(Phase::running)) return timer.try_transition(next);
  EngineGuard guard(timer.engine, EngineGuard::AtEntry{});
  if (!guard) return false;
  if (timer.state.is_armed() && timer.state.is_postponed_by(next.next_run())) {
    notify_of_deadline(guard, timer, now);
    return timer.try_transition(next.with(Flag::registered));
  }
  if (!timer.try_transition(next)) return false;
  notify_of_deadline(guard, timer, now);
  cancel_if_stopped(guard, timer.key());
  return true;
}

/// Makes the transition of any move. False if it has lost a race.
inline bool commit(Snapshot& timer, State next, Instant now) noexcept {
  if (timer.state.may_postpone_to(next.next_run())) [[likely]]
    return timer.try_transition(next.with(Flag::registered));
  return commit_and_notify(timer, next, now);
}

// ---- The rules for the deadline ----

/// Where a move is to put the next run, before jitter, and the reading of that clock or a bound on
/// it.
struct Target {
  NextRun run;
  Instant now;
};

inline bool commit(Snapshot& timer, Target target) noexcept {
  const NextRun next = timer.with_jitter(target.run);
  if (timer.state.may_postpone_to(next)) [[likely]]
    return timer.try_transition(timer.state.moved(next).with(Flag::registered));
  return commit_and_notify(timer, timer.state.moved(next), target.now);
}

/// Where a delay that counts from `start` ends.
///
/// Two threads' upper bounds on the time differ. So a coarse push-back may come out a little before
/// the deadline that another thread has set, and the timer thread would have to be notified. The
/// deadline stays where it is instead, apart from a new draw of any jitter.
inline Instant end_of_delay(const Snapshot& timer, Instant start, Duration delay) noexcept {
  const Instant end = plus(start, delay);
  const Instant old_deadline = timer.state.deadline();
  if (end >= old_deadline || !is_coarse(timer.traits, delay)) [[likely]]
    return end;
  const bool comparable = timer.state.is_armed() && timer.clock() == ClockKind::steady;
  return comparable && old_deadline - end <= coarse_margin ? old_deadline : end;
}

/// A delay counts on the clock that the timer was added with.
inline Target after_delay(const Snapshot& timer, Instant start, Duration delay,
                          Duration interval) noexcept {
  const Instant deadline = end_of_delay(timer, start, delay);
  return {{timer.traits.clock(), deadline, origin_of(deadline, delay, interval)}, start};
}

inline Target after_delay(const Snapshot& timer, Duration delay,
                          Duration interval = no_interval) noexcept {
  const Duration length = std::max(delay, Duration::zero());
  return after_delay(timer, start_of_delay(timer.engine, timer.traits, length), length, interval);
}

/// A time point names its clock, except that a timer which repeats keeps its own.
inline Target target_of(const Snapshot& timer, When when, Origin if_past = Origin::call) noexcept {
  if (when.is_delay) return after_delay(timer, when.value);
  Clocks& clocks = timer.engine.clocks;
  const ClockKind clock = timer.traits.is_periodic() ? timer.traits.clock() : when.clock;
  clocks.note_use(clock);
  const Instant now = clocks.now(clock);
  return {next_run_at(clocks, when, clock, now, if_past), now};
}

/// Converts a time on the clock of the timer's deadline to a time of `clock`.
Instant point_on(ClockKind clock, const Snapshot& timer, Instant point) noexcept {
  return timer.engine.clocks.convert({point.time_since_epoch(), timer.clock(), false}, clock);
}

/// Whether a run is ahead, and is due no later than `other` would be.
inline bool comes_by(const Snapshot& timer, NextRun other) noexcept {
  const State seen = timer.state;
  if (!seen.has(Flag::ahead)) return false;
  if (seen.is(Phase::due) && seen.clock() != ClockKind::steady)
    return true;  // see Snapshot::is_due
  if (seen.clock() == other.clock) [[likely]]
    return seen.deadline() <= other.deadline;
  return point_on(other.clock, timer, seen.deadline()) <= other.deadline;
}

// Even where the deadline stays, the state is swapped, which releases this thread's writes to the
// run. The thread that set that deadline may be frozen, so the timer thread may need notifying.
inline bool keep(Snapshot& timer, State kept) noexcept {
  if (!timer.state.is_armed() || timer.state.has(Flag::registered)) [[likely]]
    return timer.try_transition(kept);
  return commit_and_notify(timer, kept, timer.now());
}

/// Moves the run ahead only if that makes it sooner. During a run it also promises the next,
/// so that this run's Tick can neither put it off nor stop it.
inline bool commit_if_sooner(Snapshot& timer, Target target) noexcept {
  const State seen = timer.state;
  const NextRun next = timer.with_jitter(target.run);
  const bool in_run = seen.is(Phase::running);
  if (comes_by(timer, next)) return keep(timer, seen.with(Flag::promised, in_run));
  const State moved = seen.moved(next).with(Flag::promised, in_run);
  return commit_and_notify(timer, moved.with(Flag::or_sooner, seen.open_ended()), target.now);
}

/// Moves the run ahead to `delay` from now or, with no `delay`, to one interval from now.
BELFRY_HOT [[gnu::noinline]] bool move_after(Engine& engine, TimerKey key,
                                             std::optional<Duration> delay) noexcept {
  bool has_delay = true;
  const auto attempt = [&](Snapshot& timer) {
    const Duration interval = timer.interval();
    const Duration length = delay.value_or(interval);
    has_delay = length != no_interval;
    if (!has_delay) return timer.is_current();
    return commit(timer, after_delay(timer, length, interval));
  };
  return move(engine, key, Needs::run_ahead, attempt) && has_delay;
}

/// As `move_after`, but the first attempt reads the clock before the state. The slot is often out
/// of cache, and reading the clock takes about as long as fetching it.
///
/// That reading may be too old. Another thread may read the clock later and finish its move sooner,
/// and this move would then undo part of that postponement. With Origin::interval, the previous
/// mover read the clock no later than one interval before the deadline. The early reading is used
/// only if it is no older than that.
///
/// Only the slot can say whether a timer is coarse, and by then the clock would have been read. So
/// once any Schedule has been coarse, the early reading is the cheap upper bound. An exact delay
/// discards that and starts again. A bound is never before its call, so the test above still holds.
inline bool move_from_now(Engine& engine, TimerId id, std::optional<Duration> delay) noexcept {
  if (!engine.owns(id)) [[unlikely]]
    return false;
  Slot& slot = engine.storage.slots[index_of(key_of(id))];
  os::prefetch(&slot);
  const bool now_is_upper_bound = engine.has_coarse_timers.load(std::memory_order_relaxed);
  const Instant now =
      now_is_upper_bound ? upper_bound_on_now(engine) : engine.clocks.now(ClockKind::steady);
  Snapshot timer(engine, index_of(key_of(id)), slot);
  if (!allows(timer, key_of(id), Needs::run_ahead)) [[unlikely]]
    return false;
  const Duration interval = timer.interval();
  const Duration length = delay.value_or(interval);
  const bool reading_suits_timer = !now_is_upper_bound || is_coarse(timer.traits, length);
  const bool no_newer_move = timer.state.origin() == Origin::interval &&
                             timer.traits.clock() == ClockKind::steady &&
                             timer.state.deadline() <= plus(now, interval);
  if (reading_suits_timer && no_newer_move &&
      commit(timer, after_delay(timer, now, length, interval))) [[likely]]
    return true;
  return move_after(engine, timer.key(), delay);
}

[[gnu::noinline]] bool move_to(Engine& engine, TimerKey key, Needs needs, When when) noexcept {
  return move(engine, key, needs,
              [&](Snapshot& timer) { return commit(timer, target_of(timer, when)); });
}

// ---- Setting the interval ----

/// Gives the time that is one new interval after the start of the present wait.
Instant from_start(const Snapshot& timer, Duration old, Duration fresh, Instant now) noexcept {
  if (timer.state.deadline() == State::after_this_run) return State::after_this_run;
  const Instant deadline = point_on(timer.traits.clock(), timer, timer.point());
  return deadline == never || fresh == forever ? never : std::max(plus(deadline, fresh - old), now);
}

/// Makes the state leave its version, so that the spare cell can be written: see slot/interval.hpp.
/// Jitter goes by the version, so a timer with jitter is moved to the same point, with a new draw.
void leave_version(Snapshot& timer) noexcept {
  const State seen = timer.state;
  if (timer.traits.has(Trait::jitter) && seen.has(Flag::ahead) && seen.deadline() < never) {
    commit(timer, Target{{seen.clock(), timer.point(), seen.origin()}, timer.now()});
  } else {
    static_cast<void>(timer.try_transition(seen.with_next_version()));
  }
}

/// A Timer with no run ahead only stores the interval.
bool try_set_interval(Snapshot& timer, Duration fresh, From from) {
  const Duration old = timer.interval();
  IntervalCells::Spare cell = timer.engine.storage.intervals[timer.index].spare(timer.state);
  if (!timer.is_current()) return false;
  if (fresh == Duration::zero() && timer.traits.has_period())
    throw_invalid_argument("interval", "is a period here, and must be above zero");
  if (cell.is_reserved()) {
    leave_version(timer);
    return false;
  }
  if (!cell.write(fresh)) return false;
  if (!timer.state.has(Flag::ahead))
    return timer.try_transition(timer.state.with_next_version().with(cell.name));

  const ClockKind clock = timer.traits.clock();
  const Instant now = timer.engine.clocks.now(clock);
  const bool no_start = from != From::start || old == no_interval || old == forever;
  const Instant point = no_start ? plus(now, fresh) : from_start(timer, old, fresh, now);
  return commit(timer, timer.state.moved({clock, timer.with_jitter(point)}).with(cell.name), now);
}

}  // namespace

bool may_be_armed(const Snapshot& timer, TimerKey key) noexcept {
  return allows(timer, key, Needs::nothing);
}

[[gnu::noinline]] bool try_keep(Snapshot& timer, State kept) noexcept { return keep(timer, kept); }

[[gnu::noinline]] bool try_move(Snapshot& timer, State next, Instant now) noexcept {
  return commit(timer, next, now);
}

BELFRY_HOT [[gnu::noinline]] bool reset(Engine& engine, TimerId id, When when) noexcept {
  if (when.is_delay) return move_from_now(engine, id, std::max(when.value, Duration::zero()));
  return engine.owns(id) && move_to(engine, key_of(id), Needs::run_ahead, when);
}

BELFRY_HOT [[gnu::noinline]] bool refresh(Engine& engine, TimerId id) noexcept {
  return move_from_now(engine, id, std::nullopt);
}

[[gnu::noinline]] bool set_interval(Engine& engine, TimerId id, Duration interval, From from) {
  if (!engine.owns(id)) return false;
  const Duration fresh = std::max(interval, Duration::zero());
  return move(engine, key_of(id), Needs::nothing,
              [&](Snapshot& timer) { return try_set_interval(timer, fresh, from); });
}

BELFRY_HOT [[gnu::noinline]] bool arm_after(Engine& engine, TimerKey key, Duration delay) noexcept {
  return move(engine, key, Needs::nothing,
              [delay](Snapshot& timer) { return commit(timer, after_delay(timer, delay)); });
}

bool arm_at(Engine& engine, TimerKey key, When when) noexcept {
  return move_to(engine, key, Needs::nothing, when);
}

BELFRY_HOT [[gnu::noinline]] bool arm_within(Engine& engine, TimerKey key,
                                             Duration delay) noexcept {
  return move(engine, key, Needs::nothing, [delay](Snapshot& timer) {
    return commit_if_sooner(timer, after_delay(timer, delay));
  });
}

// With no interval, the delay is zero.
BELFRY_HOT [[gnu::noinline]] bool arm_after_interval(Engine& engine, TimerKey key) noexcept {
  return move(engine, key, Needs::nothing,
              [](Snapshot& timer) { return commit(timer, after_delay(timer, timer.interval())); });
}

[[gnu::noinline]] bool arm_as_scheduled(Engine& engine, TimerKey key, When first) noexcept {
  return move(engine, key, Needs::nothing, [&](Snapshot& timer) {
    if (!timer.traits.has_period() || !timer.state.has(Flag::ran))
      return commit(timer, target_of(timer, first, Origin::past_time));
    const Instant now = engine.clocks.now(first.clock);
    const Instant named = plus(epoch, first.value);
    const Instant point = named > now ? named : first_point_after(now, named, timer.period());
    return commit(timer, Target{{first.clock, point}, now});
  });
}

[[gnu::noinline]] bool arm_from_run(Engine& engine, TimerKey key, When when) noexcept {
  return move(engine, key, Needs::no_disarm, [&](Snapshot& timer) {
    const Target target = target_of(timer, when);
    if (timer.state.has(Flag::promised)) return commit_if_sooner(timer, target);
    return commit(timer, target);
  });
}

}  // namespace belfry::detail
