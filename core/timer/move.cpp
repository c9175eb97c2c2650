// Every call that sets a deadline is the one move below, with a rule of its own for the deadline.
//
// A move sees the state, then reads the clock, and then swaps that state for the next. No other
// transition falls between its reading and its effect, so moves take effect in the order of their
// readings.
//
// Most moves are postponements, and the timer thread need not hear of those: it finds the later
// deadline when the old one comes up. But it may not have heard of the old one either, if the
// thread that set it is frozen. So only a state that is `known` is postponed quietly. The first
// postponement of any other tells the timer thread itself, and then sets that flag.

#include "timer/move.hpp"

#include <belfry/detail/hold.hpp>
#include <stdexcept>

#include "os/compiler.hpp"
#include "schedule/calendar.hpp"
#include "schedule/grid.hpp"
#include "timer/cancel.hpp"
#include "timer/deadline.hpp"
#include "timer/tell.hpp"

namespace belfry::detail {
namespace {

/// The states from which a move may start, besides being live and not in the last run.
enum class Needs : std::uint8_t { nothing, run_ahead, no_disarm };

bool allows(const Snapshot& timer, TimerKey key, Needs needs) noexcept {
  const State seen = timer.state;
  if (!seen.is_of(key) || timer.engine.stopped()) [[unlikely]]
    return false;
  if (needs == Needs::run_ahead) return seen.has(Flag::ahead);
  return seen.live() && !seen.has(needs == Needs::no_disarm ? Flag::last | Flag::cut : Flag::last);
}

/// `attempt(timer)` reads the clock and calls `commit`, and says whether the move is done.
template <class Attempt>
bool move(Engine& engine, TimerKey key, Needs needs, const Attempt& attempt) {
  for (Snapshot timer(engine, index_of(key)); allows(timer, key, needs); timer.reload()) {
    if (attempt(timer)) return true;
  }
  return false;
}

/// During a run there is never anything to tell: the runner does that when it finishes.
inline bool commit_and_tell(Snapshot& timer, State next, Instant now) noexcept {
  if (timer.state.is(Phase::running)) return timer.change(next);
  Call call(timer.engine, Call::AtEntry{});
  if (!call) return false;
  if (timer.state.waiting() && next.deadline() >= timer.state.deadline()) {
    tell_of_deadline(call, timer, now);
    return timer.change(next.with(Flag::known));
  }
  if (!timer.change(next)) return false;
  tell_of_deadline(call, timer, now);
  cancel_if_stopped(call, timer.key());
  return true;
}

inline bool commit(Snapshot& timer, State next, Instant now) noexcept {
  if (timer.state.may_postpone_to(next.deadline())) return timer.change(next.with(Flag::known));
  return commit_and_tell(timer, next, now);
}

inline bool commit(Snapshot& timer, NextRun next, Instant now) noexcept {
  next.deadline = timer.with_jitter(next.deadline);
  if (timer.state.may_postpone_to(next.deadline)) [[likely]]
    return timer.change(timer.state.postponed(next));
  return commit_and_tell(timer, timer.state.moved(next), now);
}

/// Where a delay that counts from `start` ends.
///
/// Two threads' upper bounds on the time differ. So a coarse push-back may come out a little before
/// the deadline that another thread has set, and the timer thread would have to be told. The
/// deadline stays where it is instead.
inline Instant end_of_delay(const Snapshot& timer, Instant start, Duration delay) noexcept {
  const Instant end = plus(start, delay);
  const Instant present = timer.state.deadline();
  if (end >= present || !is_coarse(timer.traits, delay)) [[likely]]
    return end;
  return timer.state.waiting() && present - end <= coarse_margin ? present : end;
}

inline bool commit_after(Snapshot& timer, Instant start, Duration delay,
                         Duration interval) noexcept {
  const Instant deadline = end_of_delay(timer, start, delay);
  return commit(timer, {deadline, origin_of(deadline, delay, interval)}, start);
}

inline bool commit_at(Snapshot& timer, When when, Origin if_past = Origin::call) noexcept {
  if (when.is_delay) {
    const Duration delay = larger(when.value, Duration::zero());
    return commit_after(timer, start_of_delay(timer.engine, timer.traits, delay), delay,
                        no_interval);
  }
  const Instant now = timer.now();
  const ClockKind clock = timer.traits.clock();
  return commit(timer, next_run_at(timer.engine.clocks, when, clock, now, if_past), now);
}

/// With no `delay`, it is one interval.
BELFRY_HOT [[gnu::noinline]] bool move_after(Engine& engine, TimerKey key,
                                             std::optional<Duration> delay) noexcept {
  bool has_delay = true;
  const auto attempt = [&](Snapshot& timer) {
    const Duration interval = timer.interval();
    const Duration length = delay.value_or(interval);
    has_delay = length != no_interval;
    if (!has_delay) return timer.is_current();
    return commit_after(timer, start_of_delay(engine, timer.traits, length), length, interval);
  };
  return move(engine, key, Needs::run_ahead, attempt) && has_delay;
}

/// The same, but the first attempt reads the clock before the state. The slot is often out of
/// cache, and reading the clock takes about as long as fetching it.
///
/// That reading may be too old. Another thread may read the clock later and finish its move sooner,
/// and this move would then undo part of that postponement. With Origin::interval, the previous
/// mover read the clock no later than one interval before the deadline. The early reading is used
/// only if it is no older than that.
///
/// Only the slot can say that a timer is coarse. So a scheduler that has such timers does without
/// the early reading, which would cost them all that they gain.
inline bool move_from_now(Engine& engine, TimerId id, std::optional<Duration> delay) noexcept {
  if (!engine.owns(id)) [[unlikely]]
    return false;
  if (engine.has_coarse_timers.load(std::memory_order_relaxed))
    return move_after(engine, key_of(id), delay);
  Slot& slot = engine.storage.slots[index_of(key_of(id))];
  os::prefetch(&slot);
  const Instant now = engine.clocks.now(ClockKind::steady);
  Snapshot timer(engine, index_of(key_of(id)), slot);
  if (!allows(timer, key_of(id), Needs::run_ahead)) [[unlikely]]
    return false;
  const Duration interval = timer.interval();
  const bool late_enough = timer.state.origin() == Origin::interval &&
                           timer.traits.clock() == ClockKind::steady &&
                           timer.state.deadline() <= plus(now, interval);
  if (late_enough && commit_after(timer, now, delay.value_or(interval), interval)) [[likely]]
    return true;
  return move_after(engine, timer.key(), delay);
}

[[gnu::noinline]] bool move_to(Engine& engine, TimerKey key, Needs needs, When when,
                               Origin if_past = Origin::call) noexcept {
  return move(engine, key, needs, [&](Snapshot& timer) { return commit_at(timer, when, if_past); });
}

/// One new interval after the start of the present wait.
Instant from_start(const Snapshot& timer, Duration old, Duration fresh, Instant now) noexcept {
  if (timer.state.deadline() == State::after_this_run) return State::after_this_run;
  const Instant deadline = timer.point();
  return deadline == never || fresh == forever ? never : larger(plus(deadline, fresh - old), now);
}

/// Makes the state leave its version, so that the spare cell can be written: see slot/interval.hpp.
/// Jitter goes by the version, so a timer with jitter is moved to the same point, with a new draw.
void leave_version(Snapshot& timer) noexcept {
  const State seen = timer.state;
  if (!timer.traits.has(Trait::jitter) || seen.deadline() >= never) {
    static_cast<void>(timer.change(seen.with_next_version()));
    return;
  }
  commit(timer, NextRun{timer.point(), seen.origin()}, timer.now());
}

}  // namespace

[[gnu::noinline]] bool try_move(Snapshot& timer, State next, Instant now) noexcept {
  return commit(timer, next, now);
}

BELFRY_HOT bool reset(Engine& engine, TimerId id, When when) noexcept {
  if (when.is_delay) return move_from_now(engine, id, larger(when.value, Duration::zero()));
  return engine.owns(id) && move_to(engine, key_of(id), Needs::run_ahead, when);
}

BELFRY_HOT bool refresh(Engine& engine, TimerId id) noexcept {
  return move_from_now(engine, id, std::nullopt);
}

bool set_interval(Engine& engine, TimerId id, Duration interval, From from) {
  const Duration fresh = larger(interval, Duration::zero());
  return engine.owns(id) && move(engine, key_of(id), Needs::run_ahead, [&](Snapshot& timer) {
           const Duration old = timer.interval();
           IntervalCells::Spare cell = engine.storage.intervals[timer.index].spare(timer.state);
           if (!timer.is_current()) return false;
           if (fresh == Duration::zero() && timer.traits.has_period())
             refuse_argument("interval", "is a period here, and must be above zero");
           if (cell.is_claimed()) return leave_version(timer), false;
           if (!cell.write(fresh)) return false;

           const Instant now = timer.now();
           const bool no_start = from != From::start || old == no_interval || old == forever;
           const Instant point = no_start ? plus(now, fresh) : from_start(timer, old, fresh, now);
           return commit(timer, timer.state.moved({timer.with_jitter(point)}).with(cell.name), now);
         });
}

BELFRY_HOT bool arm_after(Engine& engine, TimerKey key, Duration delay) noexcept {
  return move(engine, key, Needs::nothing,
              [delay](Snapshot& timer) { return commit_at(timer, When{delay}); });
}

bool arm_at(Engine& engine, TimerKey key, When when) noexcept {
  return move_to(engine, key, Needs::nothing, when);
}

bool arm_as_scheduled(Engine& engine, TimerKey key, When first) noexcept {
  return move(engine, key, Needs::nothing, [&](Snapshot& timer) {
    if (!timer.traits.has_period() || !timer.state.has(Flag::ran))
      return commit_at(timer, first, Origin::past_time);
    const Instant now = timer.now();
    const Instant named = plus(epoch, first.value);
    const Instant point = named > now ? named : first_point_after(now, named, timer.period());
    return commit(timer, NextRun{point}, now);
  });
}

bool arm_by_calendar(Engine& engine, TimerKey key,
                     const std::shared_ptr<TimersCalendar>& calendar) {
  const Hold hold(engine);
  ThreadId thread{};
  if (const Call call(engine); call) thread = call.thread();
  for (;; seam::back_off()) {
    const Snapshot before(engine, index_of(key));
    if (!calendar || !allows(before, key, Needs::nothing)) return false;
    const Instant now = before.now();
    const Duration wall_offset = WallWatch::offset_of(engine.clocks, now);
    std::optional<Instant> next;
    // A runner that finds the lock taken goes idle, and leaves the next run to the move below. So
    // the lock is released first. If the calendar throws, it would have for the runner too.
    {
      const TimersCalendar::TryLock lock(*calendar, thread);
      if (lock.other() == thread) throw std::logic_error("belfry: a calendar called its own arm()");
      if (!lock) continue;
      next = lock.ask(now, wall_offset);
    }
    if (!next) return disarm(engine, key), allows({engine, before.index}, key, Needs::nothing);

    // If a run has started since the question, the answer may be the very time that it ran for.
    bool stale = false;
    const bool armed = move(engine, key, Needs::nothing, [&](Snapshot& timer) {
      stale = timer.now() >= *next && timer.state != before.state;
      return stale ||
             try_move(timer, timer.state.moved({timer.with_jitter(*next), Origin::schedule}), now);
    });
    if (stale) continue;
    if (armed) engine.note_wall_offset(wall_offset);
    return armed;
  }
}

// Even where the deadline stays, the state is swapped, which releases this thread's writes to the
// run.
BELFRY_HOT bool arm_within(Engine& engine, TimerKey key, Duration delay) noexcept {
  return move(engine, key, Needs::nothing, [delay](Snapshot& timer) {
    const State seen = timer.state;
    const Instant now = start_of_delay(timer.engine, timer.traits, delay);
    const Instant latest = timer.with_jitter(plus(now, larger(delay, Duration::zero())));
    // The run is soon enough, and the timer thread knows of it or has handed it out.
    if (seen.may_postpone_to(latest) || (seen.is(Phase::due) && timer.is_due(latest))) [[likely]]
      return timer.change(seen);
    if (seen.has(Flag::ahead) && seen.deadline() <= latest)
      return commit_and_tell(timer, seen, now);
    return commit(timer, seen.moved({latest}).with(Flag::or_sooner, seen.open_ended()), now);
  });
}

bool arm_unless_disarmed(Engine& engine, TimerKey key, When when) noexcept {
  return move_to(engine, key, Needs::no_disarm, when);
}

}  // namespace belfry::detail
