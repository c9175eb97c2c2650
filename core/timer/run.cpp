#include "timer/run.hpp"

#include <optional>

#include "engine/errors.hpp"
#include "schedule/calendar.hpp"
#include "timer/cancel.hpp"
#include "timer/snapshot.hpp"

namespace belfry::detail {
namespace {

/// The state with the schedule's next run in it, unless arm_within has set a sooner one.
State with_next_run(const Snapshot& timer, std::optional<Instant> next) noexcept {
  const State seen = timer.state;
  const Instant deadline = next ? timer.with_jitter(*next) : never;
  if (seen.has(Flag::or_sooner) && seen.deadline() <= deadline)
    return seen.without(Flag::or_sooner);
  if (next) return seen.moved({deadline, Origin::schedule});
  return timer.traits.has(Trait::reusable) ? seen.disarmed() : seen.made_last(Flag::none);
}

/// The next time after the present, and after the run's own. But if the run's time is far in the
/// future, the clock has been corrected since, and it only must not be repeated.
///
/// If another thread has the lock, it is in Timer::arm and is about to set the next run itself.
/// There is no answer then, and the runner does not wait for one.
std::optional<Instant> ask_calendar(const Snapshot& timer, Instant point, Instant now,
                                    Duration wall_offset) {
  TimersCalendar& calendar = timer.slot.block()->extras().calendar();
  const TimersCalendar::TryLock lock(calendar, timer.log().runner.get());
  if (!lock) return std::nullopt;
  return lock.ask(point - now > largest_adjustment ? now : larger(now, point), wall_offset);
}

}  // namespace

// A move meanwhile sets the next run in the schedule's place.
void set_next_run(Engine& engine, TimerKey key, Instant point, Duration excused) noexcept {
  Snapshot timer(engine, index_of(key));
  const bool by_calendar = timer.traits.rhythm() == Rhythm::calendar;
  const Instant now = timer.now();
  const Duration wall_offset = by_calendar ? WallWatch::offset_of(engine.clocks, now) : Duration{};
  std::optional<Instant> next;
  const auto ask = [&] { next = ask_calendar(timer, point, plus(now, -excused), wall_offset); };
  const bool threw = by_calendar && !attempt_for(engine, key, ask);
  if (threw && !timer.traits.has(Trait::reusable)) cancel(engine, engine.id_of(key));
  for (timer.reload(); timer.state.open_ended(); timer.reload()) {
    if (!by_calendar) next = plus(timer.now(), timer.period());
    if (timer.change(with_next_run(timer, next))) break;
  }
}

}  // namespace belfry::detail
