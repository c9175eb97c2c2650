#include "operations/by_calendar.hpp"

#include <array>
#include <belfry/detail/engine_ref.hpp>
#include <chrono>
#include <stdexcept>

#include "engine/errors.hpp"
#include "operations/cancel.hpp"
#include "operations/end.hpp"
#include "operations/move.hpp"
#include "operations/notify.hpp"

namespace belfry::detail {
namespace {

/// A cron library may slip at one moment, such as a change of daylight saving, and be right again
/// from a little later. These are counted from the argument that got the bad answer.
constexpr std::array<Duration, 5> retry_offsets{std::chrono::seconds{1}, std::chrono::minutes{1},
                                                std::chrono::hours{1}, std::chrono::hours{2},
                                                std::chrono::days{1}};

Answer ask_once(LockedCalendar& calendar, ThreadId thread, Instant after, Duration wall_offset) {
  LockedCalendar::TryLock lock(calendar, thread);
  if (!lock.try_lock_or_leave_question()) return {std::nullopt, true};
  return {lock.ask(after, wall_offset)};
}

/// Whether the next deadline is open. It is `after_this_run` until the runner asks the calendar,
/// and `never` if the runner has found the calendar in use.
bool awaits_answer(const Snapshot& timer) noexcept {
  const State state = timer.state;
  return timer.traits.has(Trait::reusable) && state.has(Flag::ahead) &&
         state.origin() == Origin::schedule && state.deadline() >= never;
}

/// Ends the timer, or disarms a Timer, when its calendar has no more times. It fails if the timer
/// has been moved meanwhile.
bool try_end_schedule(Snapshot& timer) noexcept {
  EngineGuard guard(timer.engine);
  if (!guard) return true;
  const bool ends = !timer.traits.has(Trait::reusable);
  if (!timer.try_transition(ends ? timer.state.ending(guard.thread()) : timer.state.disarmed()))
    return false;
  notify_of_removal(guard, timer);
  if (ends) end(guard, timer, Outcome::cancelled);
  return true;
}

/// Whether the run ahead is due, or only waits out its jitter.
bool time_has_come(const Snapshot& timer, Instant now) noexcept {
  return timer.state.has(Flag::ahead) && (timer.is_due(now) || timer.point() <= now);
}

/// A call of Timer::arm that has thrown must leave the timer as if it had not been made. So it does
/// the work of any thread that left a question to it.
void answer_for_others(Engine& engine, TimerKey key, LockedCalendar& calendar,
                       ThreadId thread) noexcept {
  Snapshot timer(engine, index_of(key));
  const Instant now = engine.clocks.now(ClockKind::wall);
  if (timer.state.is_of(key) && is_on_schedule(timer, now) && !time_has_come(timer, now))
    reschedule_by_calendar(timer, calendar, thread, now);
}

/// One call of Timer::arm.
class Arming {
 public:
  Arming(Engine& engine, TimerKey key, LockedCalendar& calendar) noexcept
      : engine_(engine), key_(key), calendar_(calendar) {
    if (const EngineGuard guard(engine); guard) thread_ = guard.thread();
  }

  bool operator()() {
    for (;; seam::back_off()) {
      Snapshot timer(*engine_, index_of(key_));
      if (!may_be_armed(timer, key_)) return false;
      const Instant now = timer.now();
      if (time_has_come(timer, now)) {
        if (try_keep(timer, timer.state)) return true;
      } else if (try_ask(now)) {
        if (const std::optional<bool> armed = apply_answer(timer.state)) return *armed;
      }
    }
  }

 private:
  /// Returns false if another thread is asking the calendar.
  bool try_ask(Instant now) {
    wall_offset_ = WallWatch::offset_of(engine_->clocks, now);
    bool own_calendar = false;
    try {
      const LockedCalendar::TryLock lock(calendar_, thread_);
      own_calendar = lock.other() == thread_;
      if (!lock && !own_calendar) return false;
      if (lock) next_ = lock.ask(now, wall_offset_);
    } catch (...) {
      owes_answer_ |= calendar_.take_question();
      if (owes_answer_) answer_for_others(*engine_, key_, calendar_, thread_);
      throw;
    }
    if (own_calendar) throw std::logic_error("belfry: a calendar called its own arm()");
    owes_answer_ |= calendar_.take_question();
    return true;
  }

  /// Gives the call's result, or nothing if the calendar must be asked again. If a run has started
  /// since the state was `before`, the answer may be the very time that it ran for.
  std::optional<bool> apply_answer(State before) noexcept {
    for (Snapshot timer(*engine_, index_of(key_)); may_be_armed(timer, key_); timer.reload()) {
      const Instant now = timer.now();
      if (time_has_come(timer, now)) {
        if (try_keep(timer, timer.state)) return true;
      } else if (!next_) {
        disarm(*engine_, key_);
        return may_be_armed({*engine_, timer.index}, key_);
      } else if (now >= *next_ && timer.state != before) {
        return std::nullopt;
      } else if (try_move_on_schedule(timer, *next_, now)) {
        engine_->note_wall_offset(wall_offset_);
        return true;
      }
    }
    return false;
  }

  const EngineRef engine_;  // the calendar may destroy the scheduler
  const TimerKey key_;
  LockedCalendar& calendar_;
  ThreadId thread_{};
  std::optional<Instant> next_;
  Duration wall_offset_{};
  bool owes_answer_ = false;  // another thread has left its question to this call
};

}  // namespace

Answer ask_calendar(const Snapshot& timer, LockedCalendar& calendar, ThreadId thread, Instant now,
                    Instant after) noexcept {
  const Duration wall_offset = WallWatch::offset_of(timer.engine.clocks, now);
  Answer answer{};
  const auto ask = [&] { answer = ask_once(calendar, thread, after, wall_offset); };
  if (invoke_reporting_errors(timer.engine, timer.key(), ask)) return answer;
  for (const Duration offset : retry_offsets) {
    try {
      return ask_once(calendar, thread, plus(after, offset), wall_offset);
    } catch (...) {
      caught();  // only the first is reported
    }
  }
  if (!timer.traits.has(Trait::reusable)) cancel(timer.engine, timer.engine.id_of(timer.key()));
  return {};
}

bool is_on_schedule(const Snapshot& timer, Instant now) noexcept {
  const State state = timer.state;
  return timer.clock() == ClockKind::wall && state.has(Flag::ahead) && !state.is(Phase::due) &&
         state.origin() == Origin::schedule && state.deadline() > now;
}

bool try_move_on_schedule(Snapshot& timer, Instant point, Instant now) noexcept {
  const NextRun next{ClockKind::wall, timer.with_jitter(point), Origin::schedule};
  return try_move(timer, timer.state.moved(next), now);
}

void reschedule_by_calendar(Snapshot& timer, LockedCalendar& calendar, ThreadId thread,
                            Instant now) noexcept {
  const TimerKey key = timer.key();
  Version asked_for = timer.state.version();
  Answer answer = ask_calendar(timer, calendar, thread, now, now);
  for (timer.reload(); timer.state.is_of(key) && !answer.left_to_another; timer.reload()) {
    const bool unchanged = timer.state.version() == asked_for;
    if (!awaits_answer(timer) && !(unchanged && timer.state.is_armed())) return;
    now = timer.now();
    if (!unchanged && answer.time && *answer.time <= now) {
      // A run has started since the question, perhaps for that very time.
      asked_for = timer.state.version();
      answer = ask_calendar(timer, calendar, thread, now, now);
    } else if (answer.time ? try_move_on_schedule(timer, *answer.time, now)
                           : try_end_schedule(timer)) {
      return;
    }
  }
}

bool arm_by_calendar(Engine& engine, TimerKey key,
                     const std::shared_ptr<LockedCalendar>& calendar) {
  return calendar && Arming(engine, key, *calendar)();
}

}  // namespace belfry::detail
