#include "ordering/agenda.hpp"

#include <algorithm>

namespace belfry::detail {

Agenda::Agenda(SlotTable& slots, CommandQueue& commands, const Clocks& clocks)
    : slots_(slots),
      commands_(commands),
      clocks_(clocks),
      lists_(slots.nodes()),
      timelines_{Timeline(slots, lists_, ClockKind::steady),
                 Timeline(slots, lists_, ClockKind::wall),
                 Timeline(slots, lists_, ClockKind::boot)} {}

void Agenda::round() noexcept {
  if (steady_only_) {
    const Instant now = clocks_.now(ClockKind::steady);
    drain();
    if (steady_only_) {
      collect({now, epoch, epoch});
      return;
    }
  }
  const PerClock<Instant> now = clocks_.now();
  drain();
  collect(now);
}

[[gnu::flatten]] void Agenda::look_at(std::span<const SlotIndex> slots) noexcept {
  constexpr std::size_t ahead = 16;  // about as many cache misses as a core can have in flight
  for (std::size_t i = 0; i < slots.size() + ahead; ++i) {
    if (i < slots.size()) {
      os::prefetch(&slots_[slots[i]]);
      lists_.prefetch(slots[i]);
    }
    if (i >= ahead) {
      slots_[slots[i - ahead]].clear_queued();
      refile(slots[i - ahead]);
    }
  }
}

void Agenda::look_at_all_queued() noexcept {
  slots_.for_each([this](SlotIndex index, const Slot& slot) {
    if (slot.control().queued()) look_at({&index, 1});
  });
}

/// Makes a slot's node agree with its state.
inline void Agenda::refile(SlotIndex index) noexcept {
  const Slot& slot = slots_[index];
  const State state = slot.control().live() ? slot.state() : State::dead();
  if (state.is_ready()) return;  // only this thread sets that, and has listed or handed it out
  Node& node = lists_.node(index);
  unfile(node);
  if (!state.is_armed()) return;
  node.set_traits(slot.traits());
  node.set_deadline(slots_.due_time(index, node.traits(), state.deadline()));
  if (node.traits().clock() != ClockKind::steady) steady_only_ = false;
  timelines_[node.traits().clock()].insert(index, node);
}

inline void Agenda::unfile(Node& node) noexcept {
  if (Heap::holds(node)) {
    timelines_[node.traits().clock()].erase_from_heap(node);
  } else if (node.previous != 0) {
    lists_.unlink(node);
  }
}

/// Unfiles a timer whose filed deadline has come, and makes it Ready if that deadline still holds.
/// QUEUED clear proves that the slot has not been reused since it was filed; if it is set, the
/// command that is on its way will file the timer again.
///
/// This takes no pin, so the step could hit a later timer that has the very same deadline. Seeing
/// this one still LIVE afterwards rules that out. Otherwise the step is taken back, and nobody has
/// had a claim on that run meanwhile.
inline std::optional<DueRun> Agenda::expire(Filed timer) noexcept {
  unfile(*timer.node);
  Slot& slot = slots_[timer.index];
  const Slot::Control before = slot.control();
  if (before.queued()) return std::nullopt;

  State state = slot.state();
  const DueRun run{make_key(timer.index, before.generation()), state.deadline()};
  if (!still_holds(timer, state) || !slot.step(state, State::ready(run.deadline))) {
    refile(timer.index);
    return std::nullopt;
  }
  const Slot::Control after = slot.control();
  if (after.live() && after.generation() == before.generation()) return run;
  recall(run);
  return std::nullopt;
}

inline bool Agenda::still_holds(Filed timer, State state) const noexcept {
  return state.is_armed() && slots_.due_time(timer.index, timer.node->traits(), state.deadline()) ==
                                 timer.node->deadline();
}

inline Filed Agenda::most_overdue(const PerClock<Instant>& time) noexcept {
  if (steady_only_) return timelines_[ClockKind::steady].first_due(time[ClockKind::steady]);
  const auto rank = [&](Filed timer) {
    const Traits traits = timer.node->traits();
    return std::pair(timer.node->deadline() - time[traits.clock()], traits.sequence());
  };
  Filed first;
  for (const ClockKind clock : all_clocks) {
    const Filed timer = timelines_[clock].first_due(time[clock]);
    if (timer && (!first || rank(timer) < rank(first))) first = timer;
  }
  return first;
}

[[gnu::flatten]] std::size_t Agenda::collect(const PerClock<Instant>& time) noexcept {
  std::size_t on_the_dot = 0;
  while (const Filed timer = most_overdue(time)) {
    const std::optional<DueRun> due = expire(timer);
    if (!due) continue;
    Node& node = *timer.node;
    if (node.deadline() == time[node.traits().clock()]) ++on_the_dot;
    lists_.push_back(due_list(node.traits().priority()), timer.index, node);
    node.set_run(*due);
  }
  return on_the_dot;
}

std::optional<Priority> Agenda::most_urgent() const noexcept {
  for (const Priority priority : by_urgency) {
    if (has_due(priority)) return priority;
  }
  return std::nullopt;
}

bool Agenda::has_filed() const noexcept {
  return !std::ranges::all_of(timelines_.values, &Timeline::empty);
}

PerClock<Instant> Agenda::wake_times() const noexcept {
  return {wake(ClockKind::steady).time(), wake(ClockKind::wall).time(),
          wake(ClockKind::boot).time()};
}

Instant Agenda::exact_wake(ClockKind clock) noexcept {
  for (;;) {
    const auto [wake, timer] = timelines_[clock].exact_wake();
    if (!timer || still_holds(timer, slots_[timer.index].state())) return wake.time();
    refile(timer.index);
  }
}

PerClock<Instant> Agenda::exact_wake_times() noexcept {
  return {exact_wake(ClockKind::steady), exact_wake(ClockKind::wall), exact_wake(ClockKind::boot)};
}

Duration Agenda::time_to_wake(const PerClock<Instant>& now) noexcept {
  Duration least = forever;
  for (const ClockKind clock : all_clocks) {
    const Instant wake = exact_wake(clock);
    if (wake != never) least = std::min(least, wake - now[clock]);
  }
  return least;
}

std::optional<DueRun> Agenda::lend(Instant time) noexcept {
  while (const Filed timer = timelines_[ClockKind::steady].first_due(time)) {
    if (timer.node->traits().slack() > Duration::zero()) break;
    const std::optional<DueRun> run = expire(timer);
    if (!run) continue;
    if (run->deadline == timer.node->deadline()) return run;
    recall(*run);
    break;
  }
  return std::nullopt;
}

// No pin is needed: only this thread sets Ready, so the step cannot hit a later timer. If it fails,
// whoever changed the state sends any command that is needed.
void Agenda::recall(DueRun lent) noexcept {
  State state = State::ready(lent.deadline);
  if (slots_[index_of(lent.key)].step(state, State::armed(lent.deadline))) {
    refile(index_of(lent.key));
  }
}

}  // namespace belfry::detail
