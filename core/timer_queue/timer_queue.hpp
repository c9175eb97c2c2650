#pragma once

// The timer queue records which timers are waiting, and in what order they come due. It is private
// to the timer thread, which is whichever one thread drives the scheduler.
//
// A node may be out of date, as a postponement sends no command. So each is checked against its
// slot when it comes up, and inserted again if the two differ.
//
// A timer with a grid usually needs no command between runs. As one run is dispatched, the next
// deadline is inserted at once and the state becomes `registered`, so the runner need not notify
// the timer thread. If that deadline comes up before the run is over, the flag is cleared again,
// and the runner sends a command after all.

#include <algorithm>
#include <array>
#include <belfry/policy.hpp>
#include <bit>
#include <cassert>
#include <chrono>
#include <cstddef>
#include <optional>

#include "commands/budget.hpp"
#include "operations/snapshot.hpp"
#include "os/owner.hpp"
#include "slot/priority.hpp"
#include "timer_queue/node_list.hpp"
#include "timer_queue/timeline.hpp"

namespace belfry::detail {

/// Each priority has a timeline for each clock, so that none waits for the bookkeeping of a lower
/// one. Nothing here runs user code, or can fail for lack of memory.
class TimerQueue {
 public:
  explicit TimerQueue(Engine& engine) noexcept;

  /// The thread that acts as the timer thread, for assertions.
  Owner owner;

  /// The latest reading of the clocks.
  [[nodiscard]] const PerClock<Instant>& now() const noexcept { return now_; }
  void set_time(const PerClock<Instant>& now) noexcept {
    assert(owner.is_this_thread());
    if (busy_) last_busy_ = now_;
    busy_ = false;
    now_ = now;
  }

  /// Makes a slot's node agree with its state.
  void update(const Snapshot& timer) noexcept {
    const NodeRef ref{timer.index, &storage_.nodes[timer.index]};
    switch (timer.state.phase()) {
      case Phase::armed:
        remove(ref);
        return insert(ref, node_traits(timer), timer.state.deadline());
      case Phase::free:
      case Phase::idle:
      case Phase::ending:
        return remove(ref);
      case Phase::due:
      case Phase::running:
        return resync(timer.index);
    }
  }
  /// Does what `update` does, from a new snapshot, and also handles a timer that is Due or Running.
  void resync(SlotIndex index) noexcept;

  // ---- Due runs ----
  //
  // The caller looks at the first due timer, makes a transition, and then takes the timer. If the
  // transition fails, the caller only has to look again.

  struct Candidate : Snapshot {
    Node* node;
    Timeline* timeline;  // null if it is in the backlog
  };

  /// A cheap test, which may return true when nothing is due.
  [[nodiscard]] bool may_have_due(Priority priority) const noexcept {
    return may_have_due(of(priority));
  }
  [[nodiscard]] bool may_have_due() const noexcept { return may_have_due(in_use_); }
  /// Returns true only if one batch of work shows that no deadline in the timer queue is this
  /// early.
  [[nodiscard]] bool has_none_due_by(const PerClock<Instant>& time) noexcept;

  /// The first timer that is Armed with a deadline up to `time`. There is none if the budget runs
  /// out first. If the wall clock turns out to have been set back, `time` is lowered.
  [[nodiscard]] inline std::optional<Candidate> first_due(Priority priority,
                                                          PerClock<Instant>& time,
                                                          Budget& budget) noexcept;

  /// Makes the timer Due, with these flags, and takes it. Returns false if its state has changed.
  [[nodiscard]] bool expire(Candidate& timer, Flag flags = Flag::none) noexcept {
    const Instant next = timer.following_deadline();
    const bool registered = next < never && next > now_[timer.clock()];
    if (!timer.try_transition(timer.state.expired().with(flags).with(Flag::registered, registered)))
      return false;
    take(timer, next);
    return true;
  }
  /// Takes a timer that was in the backlog, or whose run this thread has started itself.
  void take(const Candidate& timer) noexcept { take(timer, timer.state.deadline()); }

  /// Makes the timer Due, for a run that has no room in a run queue yet. Such runs wait in the
  /// backlog, in order, where a cancel's command can unlink them.
  bool add_to_backlog(Candidate& timer) noexcept {
    if (!timer.try_transition(timer.state.expired())) return false;
    take(timer);
    backlog_[timer.traits.priority()].push_back(storage_.nodes, {timer.index, timer.node},
                                                Place::backlog);
    return true;
  }
  [[nodiscard]] bool has_backlog(Priority priority) const noexcept {
    return !backlog_[priority].empty();
  }
  [[nodiscard]] inline std::optional<Candidate> first_in_backlog(Priority priority,
                                                                 Budget& budget) noexcept;

  // ---- When to look again ----

  /// Cascades large buckets ahead of time, as doing so when they are due would be a pause.
  Progress cascade_ahead(Budget& budget) noexcept {
    for (unsigned left = in_use_; left != 0; left &= left - 1) {
      const unsigned line = first_in(left);
      if (timelines_[line].cascade_ahead(now_[clock_of(line)], budget) == Progress::unfinished)
        return Progress::unfinished;
    }
    return Progress::done;
  }
  void shrink() noexcept;

  /// Whether a priority above this one may have timers.
  [[nodiscard]] bool has_waiting_above(Priority priority) const noexcept {
    for (const Priority higher : highest_first) {
      if (higher > priority && of(higher) != 0) return true;
    }
    return false;
  }
  /// Returns the next wake-up on this clock. It is cheap, and may be too early.
  [[nodiscard]] Wakeup wakeup(ClockKind clock) noexcept;
  /// Returns the next wake-up time on each clock. As far as the budget goes these are exact, and
  /// take account of postponements.
  [[nodiscard]] PerClock<Instant> exact_wakeup_times(Budget budget) noexcept;
  /// Returns the time from the latest reading to the first of those wake-ups. It is `forever` if no
  /// timer will ever come due, and empty if none waits.
  [[nodiscard]] std::optional<Duration> time_to_next(Budget budget) noexcept;

 private:
  /// A busy scheduler shares one wake-up among the timers of up to this long.
  static constexpr Duration longest_share = std::chrono::milliseconds{1};

  // Timelines are numbered as by Traits::timeline, and a set of them has a bit for each.
  static constexpr std::size_t timeline_count = highest_first.size() * all_clocks.size();
  static constexpr unsigned bit_of(ClockKind clock, Priority priority) noexcept {
    return 1U << Traits().with(clock).with(priority).timeline();
  }
  static unsigned first_in(unsigned set) noexcept {
    return static_cast<unsigned>(__builtin_ctz(set));
  }
  static ClockKind clock_of(unsigned line) noexcept { return Traits::clock_of_timeline(line); }
  /// The timelines in use that have this priority, or this clock.
  [[nodiscard]] unsigned of(Priority priority) const noexcept {
    return in_use_ & (bit_of(ClockKind::steady, priority) | bit_of(ClockKind::wall, priority) |
                      bit_of(ClockKind::boot, priority));
  }
  [[nodiscard]] unsigned of(ClockKind clock) const noexcept {
    unsigned set = 0;
    for (const Priority priority : highest_first) set |= bit_of(clock, priority);
    return in_use_ & set;
  }
  [[nodiscard]] bool may_have_due(unsigned set) const noexcept {
    for (; set != 0; set &= set - 1) {
      const unsigned line = first_in(set);
      if (timelines_[line].may_have_due(now_[clock_of(line)])) return true;
    }
    return false;
  }
  template <class Visit>
  void for_each_timeline(unsigned set, const Visit& visit) noexcept;

  /// The reading of this clock at which a run was last dispatched: see wakeup.hpp.
  [[nodiscard]] Instant last_busy(ClockKind clock) const noexcept {
    return (busy_ ? now_ : last_busy_)[clock];
  }
  /// A node has the clock of the deadline in place of the timer's own.
  static Traits node_traits(const Snapshot& timer) noexcept {
    return timer.traits.with(timer.clock());
  }
  static bool is_up_to_date(const Node& node, const Snapshot& timer) noexcept {
    return timer.state.is_armed() && timer.state.deadline() == node.deadline() &&
           node_traits(timer).is_same_but_for_slack(node.traits());
  }
  inline void insert(NodeRef ref, Traits traits, Instant deadline) noexcept;
  inline void remove(NodeRef ref) noexcept;
  void take(const Candidate& timer, Instant next) noexcept {
    assert(owner.is_this_thread());
    busy_ = true;
    if (timer.timeline != nullptr) {
      timer.timeline->take_first({timer.index, timer.node});
    } else {
      remove({timer.index, timer.node});
    }
    if (timer.state.has(Flag::registered)) insert({timer.index, timer.node}, timer.traits, next);
  }
  [[nodiscard]] NodeRef most_overdue(unsigned set, const PerClock<Instant>& time,
                                     Budget& budget) noexcept;
  [[nodiscard]] bool is_due_on_wall(Instant deadline, Instant& time) const noexcept;
  [[nodiscard]] Instant exact_wakeup(unsigned line, Budget& budget) noexcept;

  Engine& engine_;
  const Storage& storage_;
  const bool simulated_;
  unsigned in_use_ = 0;  // the timelines that may have timers
  PerClock<Instant> now_;
  bool busy_ = false;  // a run has been dispatched since the latest reading
  PerClock<Instant> last_busy_ = on_all_clocks(epoch - longest_share);
  PerPriority<NodeList> backlog_{};
  std::array<Timeline, timeline_count> timelines_;
};

// A timer that shares wake-ups may wait for a thousandth of the time that it has left. That time is
// unknown if `now` is the epoch, which means that the clock had no timers and was not read. Virtual
// time ignores slack, so that a test repeats exactly.
inline void TimerQueue::insert(NodeRef ref, Traits traits, Instant deadline) noexcept {
  assert(owner.is_this_thread());
  const Instant now = now_[traits.clock()];
  if (simulated_ || now == epoch) [[unlikely]] {
    if (simulated_) traits = traits.with_slack_step(0);
  } else if (traits.shares_wakeups()) {
    constexpr Duration::rep shares_in_a_delay = 1024;
    const Duration share = std::max(deadline - now, Duration::zero()) / shares_in_a_delay;
    traits = traits.with_slack_step(log_scale::step_of(std::min(share, longest_share)));
  }
  ref.node->set_traits(traits);
  ref.node->set_deadline(deadline);
  in_use_ |= 1U << traits.timeline();
  timelines_[traits.timeline()].insert(ref, now);
}

inline void TimerQueue::remove(NodeRef ref) noexcept {
  assert(owner.is_this_thread());
  const Place place = ref.node->place();
  if (place == Place::nowhere) return;
  const Traits traits = ref.node->traits();
  if (place == Place::backlog) [[unlikely]]
    return backlog_[traits.priority()].erase(storage_.nodes, ref);
  timelines_[traits.timeline()].erase(ref);
}

inline std::optional<TimerQueue::Candidate> TimerQueue::first_due(Priority priority,
                                                                  PerClock<Instant>& time,
                                                                  Budget& budget) noexcept {
  assert(owner.is_this_thread());
  while (!budget.spent()) {
    const unsigned steady = bit_of(ClockKind::steady, priority);
    Timeline* timeline = &timelines_[first_in(steady)];
    const bool only_steady = of(priority) == steady;
    const NodeRef ref = only_steady ? timeline->first_due(time[ClockKind::steady], budget)
                                    : most_overdue(of(priority), time, budget);
    if (!ref) break;
    if (!only_steady) timeline = &timelines_[ref.node->traits().timeline()];
    budget.spend();
    prefetch_hinted(storage_, ref);
    const Snapshot timer(engine_, ref.index);
    if (!is_up_to_date(*ref.node, timer)) [[unlikely]] {
      resync(ref.index);
      continue;
    }
    if (timer.clock() == ClockKind::wall) [[unlikely]] {
      if (!is_due_on_wall(timer.state.deadline(), time[ClockKind::wall])) continue;
    }
    if (timer.traits.has(Trait::reusable)) [[unlikely]]
      engine_.storage.issue_ticket(timer.index);
    return Candidate{timer, ref.node, timeline};
  }
  return std::nullopt;
}

inline std::optional<TimerQueue::Candidate> TimerQueue::first_in_backlog(Priority priority,
                                                                         Budget& budget) noexcept {
  while (has_backlog(priority) && !budget.spent()) {
    budget.spend();
    const NodeRef first = backlog_[priority].front(storage_.nodes);
    prefetch_hinted(storage_, first);
    const Snapshot timer(engine_, first.index);
    if (timer.state.is(Phase::due)) return Candidate{timer, first.node, nullptr};
    resync(first.index);
  }
  return std::nullopt;
}

}  // namespace belfry::detail
