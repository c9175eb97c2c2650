#pragma once

// These functions ask a timer's calendar for its next time, once the timer has been added. Three
// threads may want to: its runner, the timer thread after a correction of the clock, and a caller
// of Timer::arm. All of this runs user code: see EngineGuard::call_user_code.

#include <memory>
#include <optional>

#include "operations/snapshot.hpp"
#include "repeat/calendar.hpp"

namespace belfry::detail {

struct Answer {
  /// Empty if the calendar has no more times.
  std::optional<Instant> time;
  /// There is no answer yet. A thread in Timer::arm is asking the calendar, and will move the
  /// timer.
  bool left_to_another = false;
};

/// Asks for the first time after `after`. A bad answer is reported, and then the question is tried
/// again from a few later times. If all are bad there is no time, and a timer that is not a Timer
/// is cancelled. `now` is a reading of the wall clock. It never waits.
[[nodiscard]] Answer ask_calendar(const Snapshot& timer, LockedCalendar& calendar, ThreadId thread,
                                  Instant now, Instant after) noexcept;

/// Whether the next run is where the timer's own schedule put it, and is not due.
[[nodiscard]] bool is_on_schedule(const Snapshot& timer, Instant now) noexcept;

/// Makes one attempt to put the next run at this point of the timer's own schedule.
[[nodiscard]] bool try_move_on_schedule(Snapshot& timer, Instant point, Instant now) noexcept;

/// Gives a timer that `is_on_schedule` its calendar's first time after `now`, unless another thread
/// moves it meanwhile.
void reschedule_by_calendar(Snapshot& timer, LockedCalendar& calendar, ThreadId thread,
                            Instant now) noexcept;

/// Implements Timer::arm with no argument. The calendar is null once the timer has ended.
bool arm_by_calendar(Engine& engine, TimerKey key, const std::shared_ptr<LockedCalendar>& calendar);

}  // namespace belfry::detail
