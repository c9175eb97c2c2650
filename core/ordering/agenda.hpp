#pragma once

#include <belfry/policy.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "commands/budget.hpp"
#include "engine/pinned.hpp"
#include "ordering/node_list.hpp"
#include "ordering/timeline.hpp"
#include "slots/due_run.hpp"
#include "slots/priority.hpp"

namespace belfry::detail {

/// What the timer thread reads before a pass over the commands. Once that pass is complete, all
/// that was sent before the reading is filed. Collecting only up to there keeps a timer from
/// starting ahead of one that its thread added before it.
struct Reading {
  PerClock<Instant> time = on_all_clocks(epoch);
  std::uint64_t catch_up_requests = 0;
};

/// All that only the timer thread touches: it drains the commands, keeps the timers in order and
/// decides which are due. "The timer thread" is whichever one thread drives the scheduler.
///
/// The priorities are kept apart, so that none waits for the bookkeeping of a lower one. Nothing
/// here runs user code, or can fail for lack of memory.
class Agenda {
 public:
  explicit Agenda(Engine& engine) noexcept;

  // ---- Draining ----

  /// Files a slice of the commands, in the pass that is under way or else in a new one. True if
  /// that pass is complete. A pass that began without a reading makes nothing more collectable, so
  /// it does not count for a caller that has one.
  bool drain(Priority priority, const Reading* reading) noexcept {
    Track& track = tracks_[priority];
    if (track.in_pass || !engine_.commands.silent(priority)) return drain_slice(priority, reading);
    if (reading != nullptr) track.complete(*reading);
    return true;
  }

  /// Files every command sent before the call, unless `go_on(priority)` says false between slices.
  template <class GoOn>
  bool drain_all(const Reading* reading, const GoOn& go_on) noexcept {
    for (const Priority priority : by_urgency) {
      for (int passes = tracks_[priority].in_pass ? 2 : 1; passes > 0;) {
        if (drain(priority, reading)) {
          --passes;
        } else if (!go_on(priority)) {
          return false;
        }
      }
    }
    return true;
  }
  void drain_all(const Reading* reading) noexcept {
    drain_all(reading, [](Priority /*priority*/) { return true; });
    if (reading != nullptr) filed_behind_ = false;
  }

  /// Makes a slot's node agree with its state. True if that filed a timer that is collectable.
  bool refile(SlotIndex index) noexcept;

  /// Whether a drain has filed something collectable since the last drain_all with a reading.
  [[nodiscard]] bool filed_behind() const noexcept { return filed_behind_; }
  /// The requests to catch up that every priority has met.
  [[nodiscard]] std::uint64_t caught_up_to() const noexcept;
  /// What was due at a stop stays due, even if the wall clock has been set back since.
  void keep_due_until(Instant wall_time) noexcept { wall_due_until_ = wall_time; }
  void shrink() noexcept;

  // ---- Collecting ----

  /// Makes Ready, and lists as due, the timers of this priority that the passes so far allow. False
  /// if the budget ran out first.
  bool collect(Priority priority, Budget& budget) noexcept {
    Track& track = tracks_[priority];
    if (track.waiting == 0) track.behind = false;
    return !track.behind || collect_some(priority, budget);
  }
  /// Whether `collect` may have more to find.
  [[nodiscard]] bool behind(Priority priority) const noexcept { return tracks_[priority].behind; }
  /// How many timers were collected at their very deadline.
  [[nodiscard]] std::size_t collected_on_the_dot() const noexcept { return on_the_dot_; }

  /// Does ahead of time what would otherwise be a pause. False if the budget ran out first.
  bool prepare(Priority priority, const PerClock<Instant>& now, Budget& budget) noexcept {
    Track& track = tracks_[priority];
    if (track.waiting <= slice) return true;
    const auto done = [&](ClockKind clock) {
      return track.timelines[clock].open_ahead(now[clock], budget);
    };
    return done(ClockKind::steady) && done(ClockKind::wall) && done(ClockKind::boot);
  }

  // ---- What is due, in the order that it came due ----

  struct Due {
    DueRun run;
    Route route;
  };
  [[nodiscard]] bool has_due(Priority priority) const noexcept {
    return !tracks_[priority].due.empty();
  }
  [[nodiscard]] std::optional<Priority> most_urgent() const noexcept;
  [[nodiscard]] Due first_due(Priority priority) const noexcept {
    return due_of(tracks_[priority].due.front(nodes_));
  }
  void pop_due(Priority priority) noexcept { tracks_[priority].due.pop_front(nodes_); }

  /// Runs that wait for room in a pool's queue stay here, where a cancel unlinks them.
  void hold_back_first_due(Priority priority) noexcept {
    Track& track = tracks_[priority];
    track.held_back.push_back(nodes_, track.due.pop_front(nodes_), Place::held_back);
  }
  [[nodiscard]] bool has_held_back(Priority priority) const noexcept {
    return !tracks_[priority].held_back.empty();
  }
  DueRun take_held_back(Priority priority) noexcept {
    return due_of(tracks_[priority].held_back.pop_front(nodes_)).run;
  }

  /// Whether any higher priority has timers or commands.
  [[nodiscard]] bool may_be_outranked(Priority priority) const noexcept;

  // ---- When to look again ----

  [[nodiscard]] bool has_waiting() const noexcept;
  /// Cheap, and perhaps too early.
  [[nodiscard]] Wake wake(ClockKind clock) const noexcept;
  [[nodiscard]] PerClock<Instant> wake_times() const noexcept;
  /// For a drained agenda. Exact, cancels and postponements included, as far as the budget goes.
  [[nodiscard]] PerClock<Instant> exact_wake_times(Budget budget) noexcept;

  // ---- Waking ahead of time ----

  struct Loan {
    std::optional<DueRun> run;
    Priority priority{};
    bool routed_elsewhere = false;
  };
  /// Takes out the first steady timer and makes it Ready early, if it is due by `time`, has no
  /// slack or jitter and runs in the usual place. The caller must `recall` it before the next
  /// collect, started or not.
  [[nodiscard]] Loan lend(Instant time) noexcept;
  void recall(DueRun lent) noexcept;
  /// True only if a slice of work shows that no filed deadline is this early.
  [[nodiscard]] bool has_none_due_by(const PerClock<Instant>& time) noexcept;

 private:
  /// One priority's.
  struct Track {
    explicit Track(const Storage& storage) noexcept
        : timelines{Timeline(storage), Timeline(storage), Timeline(storage)} {}

    void complete(const Reading& reading) noexcept {
      horizon = reading;
      // The wall clock's may be due beyond its reading: see keep_due_until.
      behind = waiting != 0 &&
               (timelines[ClockKind::steady].may_have_due(reading.time[ClockKind::steady]) ||
                !timelines[ClockKind::wall].empty() || !timelines[ClockKind::boot].empty());
    }

    std::size_t waiting = 0;  // in the timelines
    bool behind = false;
    bool in_pass = false;
    Reading horizon;  // that of the last complete pass
    std::optional<Reading> pass_reading;
    SlotIndex search_for_lost = SlotIndex::none;  // where that goes on
    NodeList due;
    NodeList held_back;
    PerClock<Timeline> timelines;
  };

  static Due due_of(Filed timer) noexcept {
    const Node& node = *timer.node;
    return {{make_key(timer.index, node.generation()), node.deadline()}, node.traits().route()};
  }
  Timeline& timeline_of(Traits traits) noexcept {
    return tracks_[traits.priority()].timelines[traits.clock()];
  }

  // ---- agenda_drain.cpp ----
  bool drain_slice(Priority priority, const Reading* reading) noexcept;
  void look_at(std::span<const SlotIndex> slots, Priority priority) noexcept;
  void search_for_lost(Priority priority, Budget& budget) noexcept;
  void stamp(SlotIndex index, Slot& slot) noexcept;
  void unfile(Filed timer) noexcept;

  // ---- agenda.cpp ----
  bool collect_some(Priority priority, Budget& budget) noexcept;
  [[nodiscard]] PerClock<Instant> collectable(Priority priority) const noexcept;
  [[nodiscard]] std::optional<Filed> most_overdue(Track& track, const PerClock<Instant>& time,
                                                  Budget& budget) noexcept;
  [[nodiscard]] bool expire(CallGuard& call, Filed timer) noexcept;
  [[nodiscard]] Instant exact_wake(Timeline& timeline, Budget& budget) noexcept;

  Engine& engine_;
  const Nodes& nodes_;
  PerClock<Instant> recent_;  // a reading of the clocks, for the wheels' cursors
  Instant wall_due_until_ = epoch;
  bool filed_behind_ = false;
  std::size_t on_the_dot_ = 0;
  PerPriority<Track> tracks_;
};

}  // namespace belfry::detail
