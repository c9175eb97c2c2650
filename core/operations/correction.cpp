#include "operations/correction.hpp"

#include "operations/by_calendar.hpp"
#include "operations/end.hpp"
#include "repeat/grid.hpp"

namespace belfry::detail {
namespace {

void correct_grid(Snapshot& timer, Instant now) noexcept {
  for (; timer.traits.repeat_mode() == RepeatMode::skip_missed && is_on_schedule(timer, now);
       timer.reload()) {
    const Instant point = timer.point();
    if (point <= now || point >= never) return;
    const Instant first =
        corrected_point(now, point, timer.period(), timer.repeat_state().anchor.get());
    if (first == point ? timer.is_current() : try_move_on_schedule(timer, first, now)) return;
  }
}

// A calendar that is in a run is left to its runner, which then has this sweep made again.
void correct_calendar(EngineGuard& guard, Snapshot& timer, Instant now) noexcept {
  for (; timer.traits.repeat_mode() == RepeatMode::calendar && timer.state.is_armed() &&
         is_on_schedule(timer, now);
       timer.reload()) {
    if (!timer.try_transition(timer.state.with(about_to_pin(guard)))) continue;
    const ThreadId thread = guard.thread();
    return use_pinned(guard, timer.index, timer.slot, [&](Block& block) {
      reschedule_by_calendar(timer, block.calendar(), thread, now);
    });
  }
}

}  // namespace

Progress Correction::sweep() noexcept {
  EngineGuard guard(engine_);
  if (!guard) return Progress::done;
  Budget budget;
  const auto visit = [&](SlotIndex index, Slot& slot) {
    Snapshot timer(engine_, index, slot);
    if (timer.traits.clock() == ClockKind::wall && timer.state.live()) {
      const Instant now = timer.now();
      guard.call_user_code([&] { correct_grid(timer, now); });  // a move makes its own guard
      correct_calendar(guard, timer, now);
    }
    budget.spend();
    return !budget.spent() && !engine_.in_forked_child();
  };
  sweeping_ = true;
  next_ = engine_.storage.for_each_slot(visit, next_);
  sweeping_ = false;
  return unfinished() ? Progress::unfinished : Progress::done;
}

}  // namespace belfry::detail
