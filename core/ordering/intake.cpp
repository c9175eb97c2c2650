#include "ordering/intake.hpp"

#include <algorithm>
#include <utility>

#include "os/compiler.hpp"

namespace belfry::detail {

// ---- Commands that may be due ----

inline bool Intake::is_overdue(Urgency urgency) const noexcept {
  const auto on = [&](ClockKind clock) { return earliest(urgency, clock) <= agenda_.now()[clock]; };
  return !is_fresh(urgency) &&
         (on(ClockKind::steady) ||
          (!engine_.clocks.steady_only() && (on(ClockKind::wall) || on(ClockKind::boot))));
}

bool Intake::is_overdue(Urgencies urgencies) const noexcept {
  for (const Urgency urgency : urgencies) {
    if (is_overdue(urgency)) return true;
  }
  return false;
}

Progress Intake::file_overdue(Priority priority, Budget& budget) noexcept {
  for (const Urgency urgency : active_for(priority)) {
    while (is_overdue(urgency)) {
      if (budget.spent()) return Progress::unfinished;
      advance(urgency, budget);
    }
  }
  return Progress::done;
}

// Gives the latest deadlines that may be handed out without breaking the order of runs.
//
// Say a thread adds A for t=5 and then B for t=6, and only B has been read. To run B now would
// overtake A. So this stops just short of the earliest deadline that is still queued. If that came
// due a second ago, the limit is a second before the present on the other clocks too, since
// runs are ordered across them.
//
// A pass that was made after the clocks were read sets no limit. All that is in its queue now was
// sent after that reading, so whatever its thread adds later is not yet due.
PerClock<Instant> Intake::horizon(Priority priority) const noexcept {
  PerClock<Instant> time = agenda_.now();
  Duration behind{};
  for (const Urgency urgency : active_for(priority)) {
    if (is_fresh(urgency)) continue;
    for (const ClockKind clock : all_clocks)
      behind = std::max(behind, time[clock] - earliest(urgency, clock) + Duration{1});
  }
  for (Instant& reading : time.values) reading = plus(reading, -behind);
  return time;
}

bool Intake::has_marks(Urgencies urgencies) const noexcept {
  for (const Urgency urgency : urgencies) {
    for (const ClockKind clock : all_clocks) {
      if (earliest(urgency, clock) != never) return true;
    }
  }
  return false;
}

// ---- Cycles ----

/// Goes on with a pass, or begins one.
[[gnu::noinline]] void Intake::advance(Urgency urgency, Budget& budget) noexcept {
  assert(agenda_.owner.is_this_thread());
  Pass& pass = passes_[urgency];
  if (!in_pass_.has(urgency)) {
    const CommandQueue::Pass begun = commands_.begin_pass(urgency);
    pass = {begun.marks, begun.some_were_lost ? SlotIndex{first_index} : SlotIndex::none};
    in_pass_.add(urgency);
    begun_since_look_.add(urgency);
    begun_in_cycle_.add(urgency);
  }
  CommandQueue::Batch batch;
  while (commands_.in_pass(urgency) && !budget.spent())
    file_from_queue(urgency, commands_.take(urgency, batch, budget));
  if (pass.search_for_lost != SlotIndex::none && !budget.spent()) search_for_lost(urgency, budget);
  if (commands_.in_pass(urgency) || pass.search_for_lost != SlotIndex::none) return;

  pass = {};
  commands_.end_pass(urgency);
  in_pass_.remove(urgency);
  if (begun_in_cycle_.has(urgency)) owed_.remove(urgency);
}

/// A command that found no memory could have been for any slot.
[[gnu::cold]] void Intake::search_for_lost(Urgency urgency, Budget& budget) noexcept {
  Pass& pass = passes_[urgency];
  const auto visit = [&](SlotIndex index, const Slot& /*slot*/) {
    file_from_queue(urgency, {&index, 1});
    budget.spend();
    return !budget.spent();
  };
  pass.search_for_lost = engine_.storage.for_each_slot(visit, pass.search_for_lost);
}

// ---- Filing ----

// The commands are cleared, and then one fence comes before any state is read: see slot.hpp.
BELFRY_HOT [[gnu::noinline]] void Intake::file_from_queue(
    Urgency urgency, std::span<const SlotIndex> batch) noexcept {
  if (batch.empty()) return;
  for (const SlotIndex index : batch) {
    engine_.storage.slots[index].clear_command(urgency);
    engine_.storage.nodes[index].prefetch();
  }
  seam::fence();
  file(batch);
}

BELFRY_HOT [[gnu::noinline]] void Intake::file_local() noexcept {
  CommandQueue::Batch batch;
  file(commands_.local.take(batch));
}

inline void Intake::file(std::span<const SlotIndex> batch) noexcept {
  for (const SlotIndex index : batch) {
    const Snapshot timer(engine_, index);
    Instant& first = earliest_filed[timer.clock()];
    if (timer.state.deadline() < first && timer.state.waiting()) first = timer.state.deadline();
    agenda_.refile(timer);
  }
}

// ---- Sleeping ----

PerClock<Instant> Intake::announce_sleep(PerClock<Instant> alarms, Duration ahead) noexcept {
  engine_.doorbell.sleep_until(alarms);
  const PerClock<Instant> marks = commands_.marks();
  for (const ClockKind clock : all_clocks) {
    if (marks[clock] != never) alarms[clock] = std::min(alarms[clock], plus(marks[clock], -ahead));
  }
  if (!commands_.local.empty()) alarms[ClockKind::steady] = epoch;
  return alarms;
}

}  // namespace belfry::detail
