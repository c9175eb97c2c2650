#pragma once

#include <belfry/policy.hpp>
#include <cstddef>
#include <optional>
#include <span>

#include "commands/command_queue.hpp"
#include "ordering/timeline.hpp"
#include "slots/due_run.hpp"
#include "slots/slot_table.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

inline constexpr std::array by_urgency{Priority::critical, Priority::high, Priority::normal,
                                       Priority::low};

/// All that only the timer thread touches: it drains the commands, keeps the timers in order and
/// decides which are due. "The timer thread" is whichever one thread drives the scheduler. Nothing
/// here can fail for lack of memory.
class Agenda : private CommandQueue::Receiver {
 public:
  Agenda(SlotTable& slots, CommandQueue& commands, const Clocks& clocks);
  Agenda(const Agenda&) = delete;
  Agenda& operator=(const Agenda&) = delete;
  ~Agenda() = default;

  /// Files the timers that the waiting commands name.
  void drain() noexcept { commands_.drain(*this); }

  /// Makes Ready, and lists as due, each filed timer whose deadline is at most `time`. Returns how
  /// many had exactly that deadline.
  std::size_t collect(const PerClock<Instant>& time) noexcept;

  /// One round: read the clocks, drain, and collect up to that reading. In that order, a timer is
  /// never collected ahead of one that its thread added before it.
  void round() noexcept;

  // ---- What is due, in the order that it came due ----

  [[nodiscard]] bool has_due(Priority priority) const noexcept {
    return !lists_.empty(due_list(priority));
  }
  /// The highest priority that has something due.
  [[nodiscard]] std::optional<Priority> most_urgent() const noexcept;
  [[nodiscard]] DueRun first_due(Priority priority) const noexcept {
    return lists_.node(lists_.front(due_list(priority))).run();
  }
  DueRun take_due(Priority priority) noexcept {
    Node& node = lists_.node(lists_.front(due_list(priority)));
    lists_.prefetch(node.ahead);
    lists_.unlink(node);
    return node.run();
  }

  // ---- When to look again ----

  [[nodiscard]] bool has_filed() const noexcept;
  /// Cheap, and perhaps too early.
  [[nodiscard]] Wake wake(ClockKind clock) const noexcept { return timelines_[clock].wake(); }
  [[nodiscard]] PerClock<Instant> wake_times() const noexcept;
  /// Exact, cancels and postponements included, for a drained agenda.
  [[nodiscard]] PerClock<Instant> exact_wake_times() noexcept;
  /// The least of those: `forever` if no timer will ever come due, negative if one is overdue.
  [[nodiscard]] Duration time_to_wake(const PerClock<Instant>& now) noexcept;

  // ---- Waking ahead of time ----

  /// Takes out the first steady timer and makes it Ready early, if it is due by `time` and has no
  /// slack or jitter. The caller must `recall` it before the next collect, started or not.
  [[nodiscard]] std::optional<DueRun> lend(Instant time) noexcept;
  void recall(DueRun lent) noexcept;

 private:
  static ListId due_list(Priority priority) noexcept {
    return ListId{Wheel::first_due_list + static_cast<std::uint32_t>(priority)};
  }

  void look_at(std::span<const SlotIndex> slots) noexcept override;
  void look_at_all_queued() noexcept override;
  void refile(SlotIndex index) noexcept;
  void unfile(Node& node) noexcept;
  [[nodiscard]] std::optional<DueRun> expire(Filed timer) noexcept;
  [[nodiscard]] bool still_holds(Filed timer, State state) const noexcept;
  [[nodiscard]] Filed most_overdue(const PerClock<Instant>& time) noexcept;
  [[nodiscard]] Instant exact_wake(ClockKind clock) noexcept;

  SlotTable& slots_;
  CommandQueue& commands_;
  const Clocks& clocks_;
  bool steady_only_ = true;  // no other clock has had a timer yet, so none needs reading
  Wheel::Lists lists_;
  PerClock<Timeline> timelines_;
};

}  // namespace belfry::detail
