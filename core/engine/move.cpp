#include <algorithm>
#include <optional>
#include <stdexcept>

#include "engine/steps.hpp"
#include "slots/interval_lock.hpp"

namespace belfry::detail {
namespace {

/// Added to a deadline that must be seen to change.
constexpr Duration nudge{1};

/// One new interval after the start of the wait that ends at `deadline`.
Instant from_start(Instant deadline, Duration old, Duration fresh) noexcept {
  if (deadline == State::after_this_run) return deadline;
  return deadline == never || fresh == forever ? never : plus(deadline, fresh - old);
}

}  // namespace

/// `mover(timer)` takes the step.
template <class Mover>
bool Engine::move(TimerId id, const Mover& mover) {
  return with_timer(id, false, [=, this](Pinned& timer) {
    if (gate_.closed()) return false;
    const Moved moved = mover(timer);
    if (moved == Moved::no) return false;
    if (moved == Moved::must_notify) notify(timer);
    if (gate_.closed()) [[unlikely]]
      cancel(timer);
    return true;
  });
}

/// The same for `mover(timer, now)`, with the time of the call on the timer's clock.
template <class Mover>
bool Engine::move_from_now(TimerId id, const Mover& mover) {
  if (!owns(id)) return false;
  // The slot is often out of cache, and reading the clock takes about as long as fetching it.
  os::prefetch(&slots_[index_of(TimerKey{id.timer_})]);
  const Instant steady_now = clocks_.now(ClockKind::steady);
  return move(id, [=, this](Pinned& timer) {
    const ClockKind clock = timer.traits.clock();
    return mover(timer, clock == ClockKind::steady ? steady_now : clocks_.now(clock));
  });
}

/// `target(state)` gives the new deadline, or none to refuse. It is asked again if the state
/// changes before the step.
template <class Target>
Engine::Moved Engine::step_to(Pinned& timer, Instant now, const Target& target) {
  Extras* const extras = timer.extras();
  State state = timer.slot.state();
  State moved;
  do {
    if (!state.has_run_ahead()) return Moved::no;
    const std::optional<Instant> wanted = target(state);
    if (!wanted) return Moved::no;
    const Instant deadline = larger(*wanted, now);
    moved = state.is_running() ? State::running(deadline) : State::armed(deadline);
    if (extras != nullptr) extras->begin_next_wait();
  } while (!timer.slot.step(state, moved));

  // A postponement needs no command: the timer thread finds it when the old deadline comes up.
  // Nor does a running timer, whose runner sends one when it finishes. New jitter may be less.
  const bool maybe_earlier = moved.deadline() < state.deadline() || (extras && extras->jittered());
  return state.is_ready() || (state.is_armed() && maybe_earlier) ? Moved::must_notify : Moved::yes;
}

[[gnu::flatten]] bool Engine::reset(TimerId id, When when) noexcept {
  return move_from_now(id, [=, this](Pinned& timer, Instant now) {
    const Instant deadline =
        when.is_delay ? plus(now, when.value) : clocks_.convert(when, timer.traits.clock());
    return step_to(timer, now, [=](State /*state*/) { return deadline; });
  });
}

// This cannot wait for the interval's lock. So that a set_interval which holds it can recognise the
// new deadline, that is counted from a new reading of the clock, and differs from the old one.
//
// The step does not fail for a set_interval that left the deadline as it was, such as `never`, so
// the interval is read again after it.
[[gnu::flatten]] bool Engine::refresh(TimerId id) noexcept {
  return move_from_now(id, [this](Pinned& timer, Instant now) {
    const Instant old_deadline = timer.slot.state().deadline();
    Moved moved = Moved::no;
    for (;;) {
      Duration interval{};
      const Moved stepped = step_to(timer, now, [&](State /*state*/) -> std::optional<Instant> {
        interval = timer.slot.interval();
        if (interval == no_interval) return std::nullopt;
        if (!timer.slot.control().locked()) return plus(now, interval);
        const Instant deadline = plus(clocks_.now(timer.traits.clock()), interval);
        return deadline == old_deadline ? plus(deadline, nudge) : deadline;
      });
      moved = larger(moved, stepped);
      if (stepped == Moved::no || timer.slot.interval() == interval) return moved;
      now = clocks_.now(timer.traits.clock());
    }
  });
}

// Under the lock, only a reset or a refresh can change the deadline. Such a move is taken to have
// come first, unless its deadline is one new interval after some moment of this call: then it may
// be a refresh that has counted with the new interval already.
bool Engine::set_interval(TimerId id, Duration interval, From from) {
  const Duration fresh = std::max(interval, Duration::zero());
  return move(id, [=, this](Pinned& timer) {
    if (!timer.slot.state().has_run_ahead()) return Moved::no;
    if (fresh == Duration::zero() && timer.extras() != nullptr && timer.extras()->repeats()) {
      throw std::invalid_argument("belfry: interval is a period here, and must be above zero");
    }
    const IntervalLock lock(timer.slot);
    const Instant now = clocks_.now(timer.traits.clock());
    const State before = timer.slot.state();
    const Duration old = timer.slot.replace_interval(fresh);
    const Instant from_now = plus(now, fresh);
    const bool has_start = from == From::start && old != no_interval && old != forever;

    return step_to(timer, now, [&](State state) {
      const Instant deadline = state.deadline();
      if (deadline != before.deadline()) {
        const Instant latest = plus(clocks_.now(timer.traits.clock()), fresh);
        if (from_now <= deadline && deadline <= latest + nudge) return latest;
      }
      return has_start ? from_start(deadline, old, fresh) : from_now;
    });
  });
}

std::optional<Duration> Engine::remaining(TimerId id) noexcept {
  using Result = std::optional<Duration>;
  return with_timer(id, Result{}, [this](Pinned& timer) -> Result {
    const State state = timer.slot.state();
    if (!state.has_run_ahead()) return std::nullopt;
    const ClockKind clock = timer.traits.clock();
    // Only a steady timer is ever Ready ahead of its time; a wall timer stays due once it is.
    if (state.is_ready() && clock != ClockKind::steady) return Duration::zero();
    const Instant now = clocks_.now(clock);
    const bool known = state.deadline() != State::after_this_run;
    const Instant due = timer.due_time(known ? state.deadline() : plus(now, timer.slot.interval()));
    return std::max(due - now, Duration::zero());
  });
}

}  // namespace belfry::detail
