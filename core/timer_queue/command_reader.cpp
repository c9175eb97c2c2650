#include "timer_queue/command_reader.hpp"

#include <algorithm>
#include <utility>

#include "os/compiler.hpp"

namespace belfry::detail {

// ---- Commands that may be due ----

inline bool CommandReader::is_overdue(QueueClass queue_class) const noexcept {
  const auto on = [&](ClockKind clock) {
    return earliest_unread(queue_class, clock) <= timer_queue_.now()[clock];
  };
  return !is_drained_since_reading(queue_class) &&
         (on(ClockKind::steady) ||
          (!engine_.clocks.steady_only() && (on(ClockKind::wall) || on(ClockKind::boot))));
}

bool CommandReader::is_overdue(QueueClasses classes) const noexcept {
  for (const QueueClass queue_class : classes) {
    if (is_overdue(queue_class)) return true;
  }
  return false;
}

Progress CommandReader::read_overdue(Priority priority, Budget& budget) noexcept {
  for (const QueueClass queue_class : active_for(priority)) {
    while (is_overdue(queue_class)) {
      if (budget.spent()) return Progress::unfinished;
      advance(queue_class, budget);
    }
  }
  return Progress::done;
}

// Returns the latest deadlines that may be dispatched without breaking the order of runs.
//
// Say a thread adds A for t=5 and then B for t=6, and only B has been read. To run B now would
// overtake A. So this stops just short of the earliest deadline that is still queued. If that came
// due a second ago, the limit is a second before the present on the other clocks too, since
// runs are ordered across them.
//
// A class that was drained after the clocks were read sets no limit. All that is in its queues now
// was sent after that reading, so whatever those threads add later is not yet due.
PerClock<Instant> CommandReader::dispatch_limit(Priority priority) const noexcept {
  PerClock<Instant> time = timer_queue_.now();
  Duration behind{};
  for (const QueueClass queue_class : active_for(priority)) {
    if (is_drained_since_reading(queue_class)) continue;
    for (const ClockKind clock : all_clocks)
      behind = std::max(behind, time[clock] - earliest_unread(queue_class, clock) + Duration{1});
  }
  for (Instant& reading : time.values) reading = plus(reading, -behind);
  return time;
}

bool CommandReader::has_deadlines(QueueClasses classes) const noexcept {
  for (const QueueClass queue_class : classes) {
    for (const ClockKind clock : all_clocks) {
      if (earliest_unread(queue_class, clock) != never) return true;
    }
  }
  return false;
}

// ---- Drains ----

/// Goes on with the drain of a queue class, or begins one.
[[gnu::noinline]] void CommandReader::advance(QueueClass queue_class, Budget& budget) noexcept {
  assert(timer_queue_.owner.is_this_thread());
  Drain& drain = drains_[queue_class];
  if (!draining_.has(queue_class)) {
    const CommandQueue::DrainStart begun = commands_.begin_drain(queue_class);
    drain = {begun.earliest_queued,
             begun.some_were_lost ? SlotIndex{first_index} : SlotIndex::none};
    draining_.add(queue_class);
    begun_since_reading_.add(queue_class);
    begun_in_full_drain_.add(queue_class);
  }
  CommandQueue::Batch batch;
  while (commands_.in_drain(queue_class) && !budget.spent())
    apply_from_queue(queue_class, commands_.take(queue_class, batch, budget));
  if (drain.search_for_lost != SlotIndex::none && !budget.spent())
    search_for_lost(queue_class, budget);
  if (commands_.in_drain(queue_class) || drain.search_for_lost != SlotIndex::none) return;

  drain = {};
  commands_.end_drain(queue_class);
  draining_.remove(queue_class);
  if (begun_in_full_drain_.has(queue_class)) left_to_drain_.remove(queue_class);
}

/// A command that was lost for lack of memory could have been for any slot, so this visits them
/// all.
[[gnu::cold]] void CommandReader::search_for_lost(QueueClass queue_class, Budget& budget) noexcept {
  Drain& drain = drains_[queue_class];
  const auto visit = [&](SlotIndex index, const Slot& /*slot*/) {
    apply_from_queue(queue_class, {&index, 1});
    budget.spend();
    return !budget.spent();
  };
  drain.search_for_lost = engine_.storage.for_each_slot(visit, drain.search_for_lost);
}

// ---- Applying commands ----

// This is the timer thread's half of the handshake in slot/slot.hpp. It clears each slot's queued
// bit and then reads its state, and one fence between the two serves the whole batch.
BELFRY_HOT [[gnu::noinline]] void CommandReader::apply_from_queue(
    QueueClass queue_class, std::span<const SlotIndex> batch) noexcept {
  if (batch.empty()) return;
  for (const SlotIndex index : batch) {
    engine_.storage.slots[index].clear_command(queue_class);
    engine_.storage.nodes[index].prefetch();
  }
  seam::fence();
  apply(batch);
}

BELFRY_HOT [[gnu::noinline]] void CommandReader::read_local() noexcept {
  CommandQueue::Batch batch;
  apply(commands_.local.take(batch));
}

inline void CommandReader::apply(std::span<const SlotIndex> batch) noexcept {
  for (const SlotIndex index : batch) {
    const Snapshot timer(engine_, index);
    Instant& first = earliest_read[timer.clock()];
    if (timer.state.deadline() < first && timer.state.is_armed()) first = timer.state.deadline();
    timer_queue_.update(timer);
  }
}

// ---- Sleeping ----

PerClock<Instant> CommandReader::announce_sleep(PerClock<Instant> wakeup_times,
                                                Duration ahead) noexcept {
  engine_.waker.sleep_until(wakeup_times);
  const PerClock<Instant> earliest_queued = commands_.earliest_queued();
  for (const ClockKind clock : all_clocks) {
    if (earliest_queued[clock] != never)
      wakeup_times[clock] = std::min(wakeup_times[clock], plus(earliest_queued[clock], -ahead));
  }
  if (!commands_.local.empty()) wakeup_times[ClockKind::steady] = epoch;
  return wakeup_times;
}

}  // namespace belfry::detail
