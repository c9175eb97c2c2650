#include "operations/run.hpp"

#include <algorithm>
#include <optional>

#include "operations/by_calendar.hpp"
#include "operations/snapshot.hpp"

namespace belfry::detail {
namespace {

/// The state with the schedule's next run in it, unless arm_within has set a sooner one.
State with_next_run(const Snapshot& timer, std::optional<Instant> next) noexcept {
  const State seen = timer.state;
  const Instant deadline = next ? timer.with_jitter(*next) : never;
  if (seen.has(Flag::or_sooner) && seen.deadline() <= deadline)
    return seen.without(Flag::or_sooner);
  if (next) return seen.moved({timer.clock(), deadline, Origin::schedule});
  return timer.traits.has(Trait::reusable) ? seen.disarmed() : seen.made_last();
}

/// Asks the calendar for its first time after both the present and the run's own time. If the run's
/// time is far in the future, the clock has been corrected since, so the question starts from the
/// present, and that time only must not be repeated.
std::optional<Instant> ask_after_run(const Snapshot& timer, Instant point,
                                     Duration jitter_delay) noexcept {
  const Instant now = timer.now();
  const Instant present = plus(now, -jitter_delay);
  const Instant after = point - present > largest_adjustment ? present : std::max(present, point);
  LockedCalendar& calendar = timer.slot.block()->calendar();
  const Answer answer =
      ask_calendar(timer, calendar, timer.repeat_state().runner.get(), now, after);
  if (answer.left_to_another) return never;  // until that thread has moved the timer
  return answer.time;
}

}  // namespace

// If another thread moves the timer meanwhile, that move sets the next run instead of the schedule.
[[gnu::noinline]] void set_next_run(Engine& engine, TimerKey key, Instant point,
                                    Duration jitter_delay) noexcept {
  Snapshot timer(engine, index_of(key));
  const bool by_calendar = timer.traits.repeat_mode() == RepeatMode::calendar;
  std::optional<Instant> next;
  if (by_calendar) next = ask_after_run(timer, point, jitter_delay);
  for (timer.reload(); timer.state.open_ended(); timer.reload()) {
    if (!by_calendar) next = plus(timer.now(), timer.period());
    if (timer.try_transition(with_next_run(timer, next))) break;
  }
}

}  // namespace belfry::detail
