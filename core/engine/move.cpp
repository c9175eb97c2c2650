#include <algorithm>
#include <optional>
#include <stdexcept>

#include "engine/steps.hpp"

namespace belfry::detail {
namespace {

/// The deadline of the run ahead, as far as it is known.
Instant next_deadline(State state, Duration interval, Instant now) noexcept {
  return state.deadline() == State::after_this_run ? plus(now, interval) : state.deadline();
}

}  // namespace

/// `target(timer, state, now)` gives the new deadline, or none to refuse. It is asked again if the
/// state changes before the step.
template <class Target>
bool Engine::move(TimerId id, const Target& target) {
  if (!owns(id)) return false;
  // The slot is often out of cache, and reading the clock takes about as long as fetching it.
  os::prefetch(&slots_[index_of(TimerKey{id.timer_})]);
  const Instant steady_now = clocks_.now(ClockKind::steady);

  return with_timer(id, false, [=, this](Pinned& timer) {
    State state = timer.slot.state();
    if (gate_.closed()) return false;
    const ClockKind clock = timer.traits.clock();
    const Instant now = clock == ClockKind::steady ? steady_now : clocks_.now(clock);
    Extras* const extras = timer.extras();
    State moved;
    do {
      if (!state.has_run_ahead()) return false;
      const std::optional<Instant> wanted = target(timer, state, now);
      if (!wanted) return false;
      const Instant deadline = larger(*wanted, now);
      moved = state.is_running() ? State::running(deadline) : State::armed(deadline);
      if (extras != nullptr) extras->begin_next_wait();
    } while (!timer.slot.step(state, moved));

    // A postponement needs no command: the timer thread finds it when the old deadline comes up.
    // Nor does a running timer, whose runner sends one when it finishes. New jitter may be less.
    const bool maybe_earlier =
        moved.deadline() < state.deadline() || (extras && extras->jittered());
    if (state.is_ready() || (state.is_armed() && maybe_earlier)) notify(timer);
    if (gate_.closed()) [[unlikely]]
      cancel(timer);
    return true;
  });
}

[[gnu::flatten]] bool Engine::reset(TimerId id, When when) noexcept {
  return move(id, [=, this](const Pinned& timer, State /*state*/, Instant now) {
    return when.is_delay ? plus(now, when.value) : clocks_.convert(when, timer.traits.clock());
  });
}

[[gnu::flatten]] bool Engine::refresh(TimerId id) noexcept {
  return move(id, [](const Pinned& timer, State /*state*/, Instant now) {
    const Duration interval = timer.slot.interval();
    return interval == no_interval ? std::nullopt : std::optional(plus(now, interval));
  });
}

// The interval is replaced before the step, so that the moved run cannot start with the old period.
// A deadline that is set in between may have been counted with either, so it gives no start.
bool Engine::set_interval(TimerId id, Duration interval, From from) {
  const Duration fresh = std::max(interval, Duration::zero());
  std::optional<Instant> first_seen;
  Duration old{};
  return move(id, [&](const Pinned& timer, State state, Instant now) {
    if (fresh == Duration::zero() && timer.extras() != nullptr && timer.extras()->repeats()) {
      throw std::invalid_argument("belfry: interval is a period here, and must be above zero");
    }
    if (!first_seen) {
      first_seen = state.deadline();
      old = timer.slot.replace_interval(fresh);
    } else if (state.deadline() != *first_seen) {
      return plus(clocks_.now(timer.traits.clock()), timer.slot.interval());
    }
    if (from == From::now || old == no_interval || old == forever) return plus(now, fresh);
    const Instant present = next_deadline(state, old, now);
    return present == never || fresh == forever ? never : plus(present, fresh - old);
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
    const Instant due = timer.due_time(next_deadline(state, timer.slot.interval(), now));
    return std::max(due - now, Duration::zero());
  });
}

}  // namespace belfry::detail
