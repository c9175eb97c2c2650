#pragma once

// The timer thread's side of the command queue: which commands to file, and when.
//
// Due work comes first. Only commands whose mark has come up can hold a due run, so only those are
// filed ahead of the runs. All the others are filed in the gaps, in *cycles*. A cycle makes one
// pass over each urgency, so it files every command that was sent before it began.
//
// Runs must start in the order that they came due. A thread may have added A and then B, with B
// filed already and A still in the queue. But A lowered its mark before B was added. So the
// *horizon*, up to which runs may be handed out, stops short of the marks of their priority. A
// timer may also be using a command of a higher priority, so the caller first sees that none is
// overdue.

#include <algorithm>
#include <span>

#include "commands/budget.hpp"
#include "ordering/agenda.hpp"
#include "ordering/drain_requests.hpp"

namespace belfry::detail {

class Intake {
 public:
  Intake(Engine& engine, Agenda& agenda) noexcept
      : engine_(engine), commands_(engine.commands), agenda_(agenda) {}

  /// Call this with each new reading of the clocks, before anything else.
  void look(const PerClock<Instant>& now) noexcept {
    agenda_.set_time(now);
    begun_since_look_ = {};
    if (!commands_.local.empty()) file_local();
  }

  // ---- Commands that may be due ----

  [[nodiscard]] bool has_overdue() const noexcept {
    const Urgencies active = commands_.active();
    return !active.empty() && is_overdue(active);
  }
  [[nodiscard]] bool is_overdue(Priority priority) const noexcept {
    return is_overdue(active_for(priority));
  }
  Progress file_overdue(Priority priority, Budget& budget) noexcept;
  [[nodiscard]] PerClock<Instant> horizon(Priority priority) const noexcept;
  /// Whether any command of a higher priority may have a deadline.
  [[nodiscard]] bool has_marks_above(Priority priority) const noexcept {
    const Urgencies higher = commands_.active() & Urgencies::above(priority);
    return !higher.empty() && has_marks(higher);
  }

  // ---- The others ----

  [[nodiscard]] bool in_cycle() const noexcept { return !owed_.empty(); }
  void begin_cycle() noexcept {
    requests.begin_cycle();
    if (!commands_.local.empty()) [[unlikely]]
      file_local();
    begun_in_cycle_ = {};
    owed_ = commands_.active();
  }
  Progress finish_cycle(Budget& budget) noexcept {
    while (in_cycle() && !budget.spent()) advance(*owed_, budget);
    if (in_cycle()) return Progress::unfinished;
    if (requests.has_one_in_hand()) [[unlikely]] {
      agenda_.shrink();  // only trim asks
      requests.meet();
    }
    return Progress::done;
  }
  /// Goes on with a cycle, or begins one.
  Progress file_some(Budget& budget) noexcept {
    if (!in_cycle()) begin_cycle();
    return finish_cycle(budget);
  }
  /// Files every command that was sent before the call.
  Progress file_all(Budget& budget) noexcept {
    if (finish_cycle(budget) == Progress::unfinished) return Progress::unfinished;
    begin_cycle();
    return finish_cycle(budget);
  }

  DrainRequests requests;

  /// The earliest deadlines that commands have brought since this was last cleared.
  PerClock<Instant> earliest_filed = on_all_clocks(never);

  // ---- Sleeping ----

  /// The timer thread's half of the handshake in doorbell.hpp, for when no cycle is under way. It
  /// publishes the alarms, and gives the times by which the thread must really be up: `ahead` of
  /// any mark.
  [[nodiscard]] PerClock<Instant> announce_sleep(PerClock<Instant> alarms, Duration ahead) noexcept;

 private:
  /// A pass over one urgency's lanes.
  struct Pass {
    PerClock<Instant> marks = on_all_clocks(never);  // those that it took, until it is complete
    SlotIndex search_for_lost = SlotIndex::none;     // where that goes on
  };

  /// Whether a whole pass has been made since the clocks were read.
  [[nodiscard]] bool is_fresh(Urgency urgency) const noexcept {
    return begun_since_look_.has(urgency) && !in_pass_.has(urgency);
  }
  [[nodiscard]] Instant earliest(Urgency urgency, ClockKind clock) const noexcept {
    return std::min(passes_[urgency].marks[clock], commands_.mark(urgency, clock));
  }
  [[nodiscard]] Urgencies active_for(Priority priority) const noexcept {
    return commands_.active() & Urgencies::of(priority);
  }
  [[nodiscard]] bool is_overdue(Urgency urgency) const noexcept;
  [[nodiscard]] bool is_overdue(Urgencies urgencies) const noexcept;

  [[nodiscard]] bool has_marks(Urgencies urgencies) const noexcept;

  void advance(Urgency urgency, Budget& budget) noexcept;
  void search_for_lost(Urgency urgency, Budget& budget) noexcept;
  void file_local() noexcept;
  void file_from_queue(Urgency urgency, std::span<const SlotIndex> batch) noexcept;
  void file(std::span<const SlotIndex> batch) noexcept;

  Engine& engine_;
  CommandQueue& commands_;
  Agenda& agenda_;
  PerUrgency<Pass> passes_;
  Urgencies in_pass_;
  Urgencies begun_since_look_;
  Urgencies begun_in_cycle_;
  Urgencies owed_;  // to the cycle
};

}  // namespace belfry::detail
