#include "engine/correction.hpp"

#include "engine/borrow.hpp"
#include "engine/calendar.hpp"
#include "engine/cancel.hpp"
#include "engine/grid.hpp"
#include "engine/jitter.hpp"

namespace belfry::detail {
namespace {

/// A move that the timer makes for itself, so it stays on its grid. If it fails, someone else has
/// set the deadline since the correction.
void move_on_grid(Pinned& timer, State seen, Instant deadline) noexcept {
  if (!timer.slot.move(seen, {with_jitter(timer, seen, deadline), Origin::grid}, seen.interval()))
    return;
  notify(timer);
  cancel_if_stopped(timer);
}

// It goes round if the runner's finish gets in between.
void correct_grid(Pinned& timer) noexcept {
  for (State seen = timer.slot.state(), tried; seen != tried; seen = timer.slot.state()) {
    const bool planned = seen.is(Phase::armed) || seen.is(Phase::running);
    if (!planned || seen.origin() != Origin::grid || seen.deadline() >= never) return;
    Duration period{};
    if (!timer.engine.storage.read_interval(timer.slot, seen, period)) continue;
    const Instant now = timer.now();
    const Instant point = without_jitter(timer, seen);
    if (point <= now) return;
    const Instant last = timer.extras()->last_deadline().load(std::memory_order_relaxed);
    const Instant first = first_point_after(now, point, period, last);
    if (first == point) return;
    move_on_grid(timer, tried = seen, first);
  }
}

// No run can start meanwhile, as only this thread makes one Ready; so the calendar is never called
// twice at once. One that is in a run is asked by its runner.
void correct_calendar(Pinned& timer) noexcept {
  const Instant now = timer.now();
  State seen;
  CalendarAnswer answer;
  const auto waiting = [&](State state) {
    return (seen = state).is(Phase::armed) && seen.deadline() > now;
  };
  if (!borrow(timer, waiting, [&] { answer = ask_for_next(timer, now, true); })) return;
  if (answer.deadline) {
    move_on_grid(timer, seen, *answer.deadline);
  } else {
    cancel(timer);
  }
}

bool correct(Pinned& timer) noexcept {
  if (timer.traits.clock() != ClockKind::wall || !timer.has_extras()) return false;
  if (timer.extras()->rhythm() == Rhythm::skip_missed) correct_grid(timer);
  if (timer.extras()->rhythm() == Rhythm::calendar) correct_calendar(timer);
  return true;
}

}  // namespace

bool Correction::sweep() noexcept {
  return with_call(engine_, Held::yes, false, [this](CallGuard& call) {
    Budget budget;
    const auto visit = [&](SlotIndex index, Slot& slot) {
      if (slot.traits().clock() == ClockKind::wall) with_pin(call, index, slot, false, correct);
      budget.spend();
      return !budget.spent() && !engine_.inert();
    };
    sweeping_ = true;
    next_ = engine_.storage.for_each_slot(visit, next_);
    sweeping_ = false;
    return unfinished();
  });
}

}  // namespace belfry::detail
