#pragma once

// The timer thread's side of the command queue: it decides which commands to read, and when.
//
// Due work comes first. A queue class can hide a due run only if its earliest queued deadline has
// passed. It is then *overdue*, and is read ahead of the runs. All other commands are read in the
// gaps, by *full drains*. A full drain drains each class once, so it reads every command that was
// sent before it began.
//
// Runs must start in the order that they came due. Say a thread has added A and then B, and B has
// been read while A is still queued. A lowered the earliest queued deadline before B was added. So
// the *dispatch limit*, up to which runs may be dispatched, stops short of the earliest queued
// deadlines of their priority. A timer may also be relying on a command of a higher priority, so
// the caller first makes sure that none of those is overdue.

#include <algorithm>
#include <span>

#include "commands/budget.hpp"
#include "timer_queue/drain_requests.hpp"
#include "timer_queue/timer_queue.hpp"

namespace belfry::detail {

class CommandReader {
 public:
  CommandReader(Engine& engine, TimerQueue& timer_queue) noexcept
      : engine_(engine), commands_(engine.commands), timer_queue_(timer_queue) {}

  /// Call this with each new reading of the clocks, before anything else.
  void set_time(const PerClock<Instant>& now) noexcept {
    timer_queue_.set_time(now);
    begun_since_reading_ = {};
    if (!commands_.local.empty()) read_local();
  }

  // ---- Commands that may be due ----

  [[nodiscard]] bool has_overdue() const noexcept {
    const QueueClasses active = commands_.active();
    return !active.empty() && is_overdue(active);
  }
  [[nodiscard]] bool is_overdue(Priority priority) const noexcept {
    return is_overdue(active_for(priority));
  }
  Progress read_overdue(Priority priority, Budget& budget) noexcept;
  [[nodiscard]] PerClock<Instant> dispatch_limit(Priority priority) const noexcept;
  /// Whether any command of a higher priority may have a deadline.
  [[nodiscard]] bool has_deadlines_above(Priority priority) const noexcept {
    const QueueClasses higher = commands_.active() & QueueClasses::above(priority);
    return !higher.empty() && has_deadlines(higher);
  }

  // ---- Full drains ----

  [[nodiscard]] bool in_full_drain() const noexcept { return !left_to_drain_.empty(); }
  void begin_full_drain() noexcept {
    requests.begin_full_drain();
    if (!commands_.local.empty()) [[unlikely]]
      read_local();
    begun_in_full_drain_ = {};
    left_to_drain_ = commands_.active();
  }
  Progress finish_full_drain(Budget& budget) noexcept {
    while (in_full_drain() && !budget.spent()) advance(*left_to_drain_, budget);
    if (in_full_drain()) return Progress::unfinished;
    if (requests.is_serving_one()) [[unlikely]] {
      timer_queue_.shrink();  // only trim asks
      requests.fulfil();
    }
    return Progress::done;
  }
  /// Goes on with a full drain, or begins one.
  Progress read_some(Budget& budget) noexcept {
    if (!in_full_drain()) begin_full_drain();
    return finish_full_drain(budget);
  }
  /// Reads every command that was sent before the call, if the budget allows.
  Progress read_all(Budget& budget) noexcept {
    if (finish_full_drain(budget) == Progress::unfinished) return Progress::unfinished;
    begin_full_drain();
    return finish_full_drain(budget);
  }

  DrainRequests requests;

  /// The earliest deadlines that commands have brought since this was last cleared.
  PerClock<Instant> earliest_read = on_all_clocks(never);

  // ---- Sleeping ----

  /// The timer thread's half of the handshake in commands/waker.hpp, for when no full drain is
  /// under way. It publishes the wake-up times, and returns the times by which the thread must
  /// really be awake, which are at least `ahead` before any queued deadline.
  [[nodiscard]] PerClock<Instant> announce_sleep(PerClock<Instant> wakeup_times,
                                                 Duration ahead) noexcept;

 private:
  /// The progress of one class's drain. It keeps the earliest queued deadlines that it took until
  /// it is complete, as they cover the commands that it has yet to read.
  struct Drain {
    PerClock<Instant> earliest_queued = on_all_clocks(never);  // taken as it began
    SlotIndex search_for_lost = SlotIndex::none;               // the next slot to search
  };

  /// Whether a whole drain of this class has been made since the clocks were read.
  [[nodiscard]] bool is_drained_since_reading(QueueClass queue_class) const noexcept {
    return begun_since_reading_.has(queue_class) && !draining_.has(queue_class);
  }
  [[nodiscard]] Instant earliest_unread(QueueClass queue_class, ClockKind clock) const noexcept {
    return std::min(drains_[queue_class].earliest_queued[clock],
                    commands_.earliest_queued(queue_class, clock));
  }
  [[nodiscard]] QueueClasses active_for(Priority priority) const noexcept {
    return commands_.active() & QueueClasses::of(priority);
  }
  [[nodiscard]] bool is_overdue(QueueClass queue_class) const noexcept;
  [[nodiscard]] bool is_overdue(QueueClasses classes) const noexcept;

  [[nodiscard]] bool has_deadlines(QueueClasses classes) const noexcept;

  void advance(QueueClass queue_class, Budget& budget) noexcept;
  void search_for_lost(QueueClass queue_class, Budget& budget) noexcept;
  void read_local() noexcept;
  void apply_from_queue(QueueClass queue_class, std::span<const SlotIndex> batch) noexcept;
  void apply(std::span<const SlotIndex> batch) noexcept;

  Engine& engine_;
  CommandQueue& commands_;
  TimerQueue& timer_queue_;
  PerQueueClass<Drain> drains_;
  QueueClasses draining_;
  QueueClasses begun_since_reading_;
  QueueClasses begun_in_full_drain_;
  QueueClasses left_to_drain_;  // the classes that the full drain has yet to finish
};

}  // namespace belfry::detail
