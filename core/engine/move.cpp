// A move sees the state, then reads the clock, and then swaps that state for the next. So no other
// step falls between its reading and its effect, and moves take effect in the order of their
// readings. An earlier reading will do only if the state proves that it is the latest even so.

#include "engine/move.hpp"

#include <stdexcept>

#include "engine/cancel.hpp"
#include "engine/jitter.hpp"

namespace belfry::detail {
namespace {

/// `target(seen, interval)` reads the clock and gives the next run, before jitter, or none to
/// refuse. On success, `seen` is the state that was replaced.
template <class Target>
bool move(Pinned& timer, State& seen, std::optional<PackedInterval> new_interval,
          const Target& target) {
  if (timer.engine.gate.closed()) return false;
  for (seen = timer.slot.state(); seen.has_run_ahead();) {
    Duration interval{};
    if (!timer.engine.storage.read_interval(timer.slot, seen, interval)) continue;
    std::optional<NextRun> next = target(seen, interval);
    if (!next) return false;
    if (next->deadline != State::after_this_run)
      next->deadline = with_jitter(timer, seen, next->deadline);
    if (!timer.slot.move(seen, *next, new_interval.value_or(seen.interval()))) continue;
    if (needs_command(seen, next->deadline)) notify(timer);
    cancel_if_stopped(timer);
    return true;
  }
  return false;
}

/// Moves the next run to `delay` from now or, given none, to one interval from now.
///
/// The slot is often out of cache, and reading the clock takes about as long as fetching it. So the
/// clock is read first, and again unless the deadline shows that the last move read it no later.
inline bool move_from_now(Engine& engine, TimerId id, std::optional<Duration> delay) noexcept {
  if (!engine.owns(id)) return false;
  os::prefetch(&engine.storage.slots[index_of(key_of(id))]);
  const Instant early = engine.clocks.now(ClockKind::steady);
  return with_timer(engine, id, false, [&](Pinned& timer) {
    State seen;
    return move(
        timer, seen, std::nullopt, [&](State state, Duration interval) -> std::optional<NextRun> {
          if (!delay && interval == no_interval) return std::nullopt;
          const bool latest = state.origin() == Origin::interval &&
                              state.deadline() - interval <= early &&
                              timer.traits.clock() == ClockKind::steady;
          const Instant deadline = plus(latest ? early : timer.now(), delay.value_or(interval));
          return NextRun{deadline, origin_of(deadline, delay.value_or(interval), interval)};
        });
  });
}

[[gnu::noinline]] bool move_to(Engine& engine, TimerId id, When when) noexcept {
  return with_timer(engine, id, false, [&](Pinned& timer) {
    State seen;
    return move(timer, seen, std::nullopt, [&](State /*state*/, Duration /*interval*/) {
      return next_run_at(engine.clocks, when, timer.traits.clock());
    });
  });
}

/// One new interval after the start of the present wait.
Instant from_start(const Pinned& timer, State seen, Duration old, Duration fresh) noexcept {
  if (seen.deadline() == State::after_this_run) return State::after_this_run;
  const Instant now = timer.now();
  Instant deadline = without_jitter(timer, seen);
  if (seen.has_only_a_delay()) deadline = plus(now, deadline.time_since_epoch());
  return deadline == never || fresh == forever ? never : larger(plus(deadline, fresh - old), now);
}

bool has_period(const Pinned& timer) noexcept {
  return timer.has_extras() && timer.extras()->rhythm() < Rhythm::calendar;
}

}  // namespace

BELFRY_HOT bool reset(Engine& engine, TimerId id, When when) noexcept {
  return when.is_delay ? move_from_now(engine, id, larger(when.value, Duration::zero()))
                       : move_to(engine, id, when);
}

BELFRY_HOT bool refresh(Engine& engine, TimerId id) noexcept {
  return move_from_now(engine, id, std::nullopt);
}

bool set_interval(Engine& engine, TimerId id, Duration interval, From from) {
  const Duration fresh = larger(interval, Duration::zero());
  const bool from_now = from != From::start;
  return with_timer(engine, id, false, [&](Pinned& timer) {
    if (!timer.slot.state().has_run_ahead()) return false;
    if (fresh == Duration::zero() && has_period(timer)) {
      throw std::invalid_argument("belfry: interval is a period here, and must be above zero");
    }
    const PackedInterval packed = engine.storage.pack(timer.call.caller().caches, fresh);
    State seen;
    const bool moved = move(timer, seen, packed, [&](State state, Duration old) {
      const bool no_start = from_now || old == no_interval || old == forever;
      return NextRun{no_start ? plus(timer.now(), fresh) : from_start(timer, state, old, fresh)};
    });
    engine.storage.give_block(timer.call.caller().caches,
                              (moved ? seen.interval() : packed).block());
    return moved;
  });
}

std::optional<Duration> remaining(Engine& engine, TimerId id) noexcept {
  using Result = std::optional<Duration>;
  return with_timer(engine, id, Result{}, [](Pinned& timer) -> Result {
    State seen = timer.slot.state();
    Duration interval{};
    while (!timer.engine.storage.read_interval(timer.slot, seen, interval)) {
    }
    if (!seen.has_run_ahead()) return std::nullopt;
    if (seen.has_only_a_delay()) return seen.delay();
    if (seen.deadline() == State::after_this_run) return larger(interval, Duration::zero());
    // Only a steady timer is ever Ready ahead of its time; a wall timer stays due once it is.
    if (seen.is(Phase::ready) && timer.traits.clock() != ClockKind::steady) return Duration::zero();
    return larger(seen.deadline() - timer.now(), Duration::zero());
  });
}

}  // namespace belfry::detail
