#include "timer/correction.hpp"

#include "schedule/grid.hpp"
#include "timer/by_calendar.hpp"
#include "timer/end.hpp"

namespace belfry::detail {
namespace {

void correct_grid(Snapshot& timer, Instant now) noexcept {
  for (; timer.traits.rhythm() == Rhythm::skip_missed && is_on_schedule(timer, now);
       timer.reload()) {
    const Instant point = timer.point();
    if (point <= now || point >= never) return;
    const Instant first = corrected_point(now, point, timer.period(), timer.log().anchor.get());
    if (first == point ? timer.is_current() : try_move_on_schedule(timer, first, now)) return;
  }
}

// A calendar that is in a run is left to its runner, which then has this sweep made again.
void correct_calendar(Call& call, Snapshot& timer, Instant now) noexcept {
  for (; timer.traits.rhythm() == Rhythm::calendar && timer.state.waiting() &&
         is_on_schedule(timer, now);
       timer.reload()) {
    if (!timer.change(timer.state.with(about_to_pin(call)))) continue;
    const ThreadId thread = call.thread();
    return use_pinned(call, timer.index, timer.slot, [&](Block& block) {
      reschedule_by_calendar(timer, block.calendar(), thread, now);
    });
  }
}

}  // namespace

Progress Correction::sweep() noexcept {
  Call call(engine_);
  if (!call) return Progress::done;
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
  return unfinished() ? Progress::unfinished : Progress::done;
}

}  // namespace belfry::detail
