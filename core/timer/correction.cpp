#include "timer/correction.hpp"

#include <optional>

#include "engine/errors.hpp"
#include "schedule/calendar.hpp"
#include "schedule/grid.hpp"
#include "timer/cancel.hpp"
#include "timer/end.hpp"
#include "timer/move.hpp"
#include "timer/tell.hpp"

namespace belfry::detail {
namespace {

/// Whether the next run is where the timer's own schedule put it, and is not due.
bool is_on_schedule(const Snapshot& timer, Instant now) noexcept {
  const State state = timer.state;
  return timer.traits.clock() == ClockKind::wall && state.has(Flag::ahead) &&
         !state.is(Phase::due) && state.origin() == Origin::schedule && state.deadline() > now;
}

bool try_move_on_schedule(Snapshot& timer, Instant point, Instant now) noexcept {
  return try_move(timer, timer.state.moved({timer.with_jitter(point), Origin::schedule}), now);
}

void correct_grid(Snapshot& timer, Instant now) noexcept {
  for (; timer.traits.rhythm() == Rhythm::skip_missed && is_on_schedule(timer, now);
       timer.reload()) {
    const Instant point = timer.point();
    if (point <= now || point >= never) return;
    const Instant first = corrected_point(now, point, timer.period(), timer.log().anchor.get());
    if (first == point ? timer.is_current() : try_move_on_schedule(timer, first, now)) return;
  }
}

/// For a calendar that has no more times. It fails if the timer has been moved meanwhile.
bool try_run_out(Snapshot& timer) noexcept {
  Call call(timer.engine);
  if (!call) return true;
  const bool ends = !timer.traits.has(Trait::reusable);
  if (!timer.change(ends ? timer.state.ending(call.thread()) : timer.state.disarmed()))
    return false;
  tell_of_removal(call, timer);
  if (ends) end(call, timer, Outcome::cancelled);
  return true;
}

/// For a timer that is pinned. A thread that has the calendar's lock is in Timer::arm, and one that
/// has changed the deadline meanwhile has made a move. Either way this has nothing to do.
void ask_again(Snapshot& timer, TimersCalendar& calendar, ThreadId thread, Instant now) noexcept {
  Engine& engine = timer.engine;
  std::optional<Instant> next;
  bool asked = false;
  const bool answered = attempt_for(engine, timer.key(), [&] {
    const TimersCalendar::TryLock lock(calendar, thread);
    asked = static_cast<bool>(lock);
    if (asked) next = lock.ask(now, WallWatch::offset_of(engine.clocks, now));
  });
  if (!asked) return;
  if (!answered && !timer.traits.has(Trait::reusable))
    return static_cast<void>(cancel(engine, engine.id_of(timer.key())));

  const Version version = timer.state.version();
  for (timer.reload(); timer.state.waiting() && timer.state.version() == version; timer.reload()) {
    if (next ? try_move_on_schedule(timer, *next, now) : try_run_out(timer)) return;
  }
}

// A calendar that is in a run is left to its runner, which then has this sweep made again.
void correct_calendar(Call& call, Snapshot& timer, Instant now) noexcept {
  for (; timer.traits.rhythm() == Rhythm::calendar && timer.state.waiting() &&
         is_on_schedule(timer, now);
       timer.reload()) {
    if (!timer.change(timer.state.with(about_to_pin(call)))) continue;
    const ThreadId thread = call.thread();
    return use_pinned(call, timer.index, timer.slot,
                      [&](Extras& extras) { ask_again(timer, extras.calendar(), thread, now); });
  }
}

}  // namespace

bool Correction::sweep() noexcept {
  Call call(engine_);
  if (!call) return false;
  Budget budget;
  const auto visit = [&](SlotIndex index, Slot& slot) {
    Snapshot timer(engine_, index, slot);
    if (timer.traits.clock() == ClockKind::wall && timer.state.live()) {
      const Instant now = timer.now();
      call.outside([&] { correct_grid(timer, now); });  // a move makes a Call of its own
      correct_calendar(call, timer, now);
    }
    budget.spend();
    return !budget.spent() && !engine_.inert();
  };
  sweeping_ = true;
  next_ = engine_.storage.for_each_slot(visit, next_);
  sweeping_ = false;
  return unfinished();
}

}  // namespace belfry::detail
