#include "timer_queue/timer_queue.hpp"

#include <algorithm>
#include <utility>

#include "os/compiler.hpp"

namespace belfry::detail {
namespace {

template <std::size_t... lines>
std::array<Timeline, sizeof...(lines)> make_timelines(const Storage& storage,
                                                      std::index_sequence<lines...> /*each*/) {
  return {(static_cast<void>(lines), Timeline(storage))...};
}

}  // namespace

TimerQueue::TimerQueue(Engine& engine) noexcept
    : engine_(engine),
      storage_(engine.storage),
      simulated_(engine.clocks.simulated()),
      now_(engine.clocks.now()),
      timelines_(make_timelines(storage_, std::make_index_sequence<timeline_count>())) {}

// Only this thread makes a timer Due, so if a Due timer's node is in the backlog, it stands for
// that very run and must stay there.
BELFRY_HOT [[gnu::noinline]] void TimerQueue::resync(SlotIndex index) noexcept {
  Snapshot timer(engine_, index);
  const NodeRef ref{index, &storage_.nodes[index]};
  if (timer.state.is(Phase::due) && ref.node->place() == Place::backlog) return;
  remove(ref);
  for (; !timer.state.is_armed(); timer.reload()) {
    // The timer is not Armed. If it is registered, it is in a run or about to be, and its runner
    // will send no command. So either its next deadline is inserted again, or the flag is cleared
    // to make the runner notify this thread.
    if (!timer.state.has(Flag::registered)) return;
    const bool due = timer.state.is(Phase::due);
    const Instant next = due ? timer.following_deadline() : timer.state.deadline();
    if (next > now_[timer.clock()] && next < never && timer.is_current())
      return insert(ref, node_traits(timer), next);
    if (timer.try_transition(timer.state.without(Flag::registered))) return;
  }
  insert(ref, node_traits(timer), timer.state.deadline());
}

// ---- Due runs ----

[[gnu::noinline]] NodeRef TimerQueue::most_overdue(unsigned set, const PerClock<Instant>& time,
                                                   Budget& budget) noexcept {
  const auto rank = [&](NodeRef timer) {
    const Traits traits = timer.node->traits();
    return Rank{Instant{timer.node->deadline() - now_[traits.clock()]}, traits.sequence()};
  };
  NodeRef first;
  for (; set != 0; set &= set - 1) {
    const unsigned line = first_in(set);
    const NodeRef timer = timelines_[line].first_due(time[clock_of(line)], budget);
    if (!timer && budget.spent()) return {};
    if (timer && (!first || rank(timer) < rank(first))) first = timer;
  }
  return first;
}

bool TimerQueue::has_none_due_by(const PerClock<Instant>& time) noexcept {
  Budget budget;
  return !most_overdue(in_use_, time, budget) && !budget.spent();
}

// The wall clock may have been set back since `time` was read, and this deadline set after that, so
// the clock is read again. After a stop it is not, as what was due at the stop stays due.
[[gnu::noinline]] bool TimerQueue::is_due_on_wall(Instant deadline, Instant& time) const noexcept {
  if (!engine_.stop_state.requested()) time = std::min(time, engine_.clocks.now(ClockKind::wall));
  return deadline <= time;
}

// ---- When to look again ----

void TimerQueue::shrink() noexcept {
  assert(owner.is_this_thread());
  for (Timeline& timeline : timelines_) timeline.shrink();
}

/// Calls `visit(line)` for each timeline in `set` that has timers, and notes which are empty
/// afterwards.
template <class Visit>
void TimerQueue::for_each_timeline(unsigned set, const Visit& visit) noexcept {
  assert(owner.is_this_thread());
  for (; set != 0; set &= set - 1) {
    const unsigned line = first_in(set);
    if (!timelines_[line].empty()) visit(line);
    if (timelines_[line].empty()) in_use_ &= ~(1U << line);
  }
}

Wakeup TimerQueue::wakeup(ClockKind clock) noexcept {
  Wakeup first = Wakeup::none();
  for_each_timeline(of(clock), [&](unsigned line) {
    first = std::min(first, timelines_[line].wakeup(last_busy(clock)));
  });
  return first;
}

// The next deadline of a timer that is still Due or Running is not yet a run to wait for.
inline Instant TimerQueue::exact_wakeup(unsigned line, Budget& budget) noexcept {
  for (;; budget.spend()) {
    const Heap::Soonest soonest = timelines_[line].exact_wakeup(last_busy(clock_of(line)), budget);
    if (!soonest.timer || budget.spent()) return soonest.wakeup.time();
    Snapshot timer(engine_, soonest.timer.index);
    if (is_up_to_date(*soonest.timer.node, timer)) return soonest.wakeup.time();
    const bool dispatched = timer.state.has(Flag::registered) && !timer.state.is(Phase::armed);
    if (!dispatched || timer.try_transition(timer.state.without(Flag::registered)))
      resync(timer.index);
  }
}

PerClock<Instant> TimerQueue::exact_wakeup_times(Budget budget) noexcept {
  PerClock<Instant> times = on_all_clocks(never);
  for_each_timeline(in_use_, [&](unsigned line) {
    times[clock_of(line)] = std::min(times[clock_of(line)], exact_wakeup(line, budget));
  });
  return times;
}

BELFRY_HOT std::optional<Duration> TimerQueue::time_to_next(Budget budget) noexcept {
  Duration least = forever;
  for_each_timeline(in_use_, [&](unsigned line) {
    const Instant wakeup = exact_wakeup(line, budget);
    if (wakeup != never) least = std::min(least, wakeup - now_[clock_of(line)]);
  });
  return in_use_ != 0 ? std::optional(std::max(least, Duration::zero())) : std::nullopt;
}

}  // namespace belfry::detail
