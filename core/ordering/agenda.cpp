// The Agenda's second job: from filed timers to due runs, and to the time of the next look.

#include "ordering/agenda.hpp"

#include <algorithm>

namespace belfry::detail {
namespace {

bool still_holds(const Node& node, State state) noexcept {
  return state.is(Phase::armed) && state.deadline() == node.deadline();
}

}  // namespace

Agenda::Agenda(Engine& engine) noexcept
    : engine_(engine),
      nodes_(engine.storage.nodes),
      recent_(engine.clocks.now()),
      tracks_{Track(engine.storage), Track(engine.storage), Track(engine.storage),
              Track(engine.storage)} {}

/// No further than any higher priority has looked, or a more urgent run might be passed over. And
/// no further than the wall clock is now, as it may have been set back since the reading.
PerClock<Instant> Agenda::collectable(Priority priority) const noexcept {
  PerClock<Instant> time = on_all_clocks(never);
  for (const Priority other : by_urgency) {
    if (other < priority) break;
    for (const ClockKind clock : all_clocks)
      time[clock] = smaller(time[clock], tracks_[other].horizon.time[clock]);
  }
  if (!tracks_[priority].timelines[ClockKind::wall].empty()) {
    const Instant wall = smaller(time[ClockKind::wall], engine_.clocks.now(ClockKind::wall));
    time[ClockKind::wall] = larger(wall, wall_due_until_);
  }
  return time;
}

inline std::optional<Filed> Agenda::most_overdue(Track& track, const PerClock<Instant>& time,
                                                 Budget& budget) noexcept {
  const auto rank = [&](Filed timer) {
    const Traits traits = timer.node->traits();
    return Rank{Instant{timer.node->deadline() - time[traits.clock()]}, traits.sequence()};
  };
  Filed first;
  for (const ClockKind clock : all_clocks) {
    if (track.timelines[clock].empty()) continue;
    const std::optional<Filed> timer = track.timelines[clock].first_due(time[clock], budget);
    if (!timer) return std::nullopt;
    if (*timer && (!first || rank(*timer) < rank(first))) first = *timer;
  }
  return first;
}

/// Unfiles a timer whose filed deadline has come. True if that deadline still holds, and the timer
/// is now Ready; otherwise it is filed as it now is.
inline bool Agenda::expire(CallGuard& call, Filed filed) noexcept {
  unfile(filed);
  const bool ready =
      with_pin(call, filed.index, engine_.storage.slots[filed.index], false, [&](Pinned& timer) {
        State seen = timer.slot.state();
        if (timer.traits != filed.node->traits() || !still_holds(*filed.node, seen)) return false;
        // Before the step, for ticket_of and disarm_and_wait.
        if (timer.traits.has(Flag::reusable)) {
          timer.extras()->turns.fetch_add(1, std::memory_order_seq_cst);
        }
        if (timer.has_extras()) os::prefetch_to_read(&timer.block());
        filed.node->set_generation(generation_of(timer.key));
        return timer.slot.expire(seen);
      });
  if (!ready) refile(filed.index);
  return ready;
}

BELFRY_HOT bool Agenda::collect_some(Priority priority, Budget& budget) noexcept {
  Track& track = tracks_[priority];
  const PerClock<Instant> time = collectable(priority);
  recent_[ClockKind::steady] = time[ClockKind::steady];
  std::optional<CallGuard> call;
  for (;;) {
    const std::optional<Filed> timer = most_overdue(track, time, budget);
    if (timer && !*timer) break;
    if (!timer || budget.spent()) return false;
    budget.spend();
    if (!call) call.emplace(engine_, Held::yes);
    Node& node = *timer->node;
    if (node.ahead() != SlotIndex::none) {
      prefetch_node(nodes_, node.ahead());
      os::prefetch(&engine_.storage.slots[node.ahead()]);
    }
    if (!expire(*call, *timer)) continue;
    if (node.deadline() == time[node.traits().clock()]) ++on_the_dot_;
    track.due.push_back(nodes_, *timer, Place::due);
  }
  track.behind = false;
  return true;
}

std::optional<Priority> Agenda::most_urgent() const noexcept {
  for (const Priority priority : by_urgency) {
    if (has_due(priority)) return priority;
  }
  return std::nullopt;
}

bool Agenda::may_be_outranked(Priority priority) const noexcept {
  for (const Priority higher : by_urgency) {
    if (higher == priority) break;
    const Track& track = tracks_[higher];
    if (track.waiting != 0 || track.in_pass || !engine_.commands.silent(higher)) return true;
  }
  return false;
}

bool Agenda::has_waiting() const noexcept {
  return std::ranges::any_of(tracks_.values, [](const Track& track) { return track.waiting != 0; });
}

Wake Agenda::wake(ClockKind clock) const noexcept {
  Wake first = Wake::none();
  for (const Track& track : tracks_.values) {
    if (track.waiting != 0 && !track.timelines[clock].empty())
      first = smaller(first, track.timelines[clock].wake());
  }
  return first;
}

PerClock<Instant> Agenda::wake_times() const noexcept {
  return {wake(ClockKind::steady).time(), wake(ClockKind::wall).time(),
          wake(ClockKind::boot).time()};
}

Instant Agenda::exact_wake(Timeline& timeline, Budget& budget) noexcept {
  for (;;) {
    const Heap::Soonest soonest = timeline.exact_wake(budget);
    const Filed timer = soonest.timer;
    if (!timer || budget.spent() ||
        still_holds(*timer.node, engine_.storage.slots[timer.index].state())) {
      return soonest.wake.time();
    }
    budget.spend();
    refile(timer.index);
  }
}

PerClock<Instant> Agenda::exact_wake_times(Budget budget) noexcept {
  PerClock<Instant> times = on_all_clocks(never);
  for (const Priority priority : by_urgency) {
    if (tracks_[priority].waiting == 0) continue;
    for (const ClockKind clock : all_clocks) {
      Timeline& timeline = tracks_[priority].timelines[clock];
      if (!timeline.empty()) times[clock] = smaller(times[clock], exact_wake(timeline, budget));
    }
  }
  return times;
}

Agenda::Loan Agenda::lend(Instant time) noexcept {
  Budget budget;
  for (const Priority priority : by_urgency) {
    Timeline& timeline = tracks_[priority].timelines[ClockKind::steady];
    const Filed timer =
        timeline.empty() ? Filed{} : timeline.first_due(time, budget).value_or(Filed{});
    if (!timer) continue;
    if (timer.node->traits().slack() > Duration::zero() || timer.node->traits().has(Flag::jitter))
      break;
    if (timer.node->traits().route() != Route::usual) return {.run = {}, .routed_elsewhere = true};
    CallGuard call(engine_, Held::yes);
    if (expire(call, timer)) return {due_of(timer).run, priority};
    break;
  }
  return {};
}

bool Agenda::has_none_due_by(const PerClock<Instant>& time) noexcept {
  Budget budget;
  return std::ranges::all_of(tracks_.values, [&](Track& track) {
    const std::optional<Filed> first = most_overdue(track, time, budget);
    return first && !*first;
  });
}

// If the step fails, whoever changed the state sends any command that is needed.
void Agenda::recall(DueRun lent) noexcept {
  CallGuard call(engine_, Held::yes);
  const bool recalled = with_pin(call, lent.key, false, [](Pinned& timer) {
    State seen = timer.slot.state();
    return seen.is(Phase::ready) && timer.slot.recall(seen);
  });
  if (recalled) refile(index_of(lent.key));
}

}  // namespace belfry::detail
