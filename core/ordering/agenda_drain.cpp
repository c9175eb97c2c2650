// The Agenda's first job: from commands to filed timers.

#include "ordering/agenda.hpp"

namespace belfry::detail {

bool Agenda::drain_slice(Priority priority, const Reading* reading) noexcept {
  Track& track = tracks_[priority];
  CommandQueue& commands = engine_.commands;
  if (reading != nullptr) recent_ = reading->time;
  if (!track.in_pass) {
    track.pass_reading = reading != nullptr ? std::optional(*reading) : std::nullopt;
    if (commands.begin_pass(priority)) track.search_for_lost = SlotIndex{first_index};
  }
  Budget budget;
  CommandQueue::Batch batch;
  while (commands.in_pass(priority) && !budget.spent()) {
    look_at(commands.take(priority, batch, budget), priority);
  }
  if (track.search_for_lost != SlotIndex::none && !budget.spent())
    search_for_lost(priority, budget);

  track.in_pass = commands.in_pass(priority) || track.search_for_lost != SlotIndex::none;
  if (track.in_pass) return false;
  if (track.pass_reading) track.complete(*track.pass_reading);
  return track.pass_reading || reading == nullptr;
}

BELFRY_HOT void Agenda::look_at(std::span<const SlotIndex> slots, Priority priority) noexcept {
  constexpr std::size_t ahead = 16;  // about as many cache misses as a core can have in flight
  const auto prefetch = [&](std::size_t i) {
    os::prefetch(&engine_.storage.slots[slots[i]]);
    prefetch_node(nodes_, slots[i]);
  };
  for (std::size_t i = 1; i < smaller(ahead, slots.size()); ++i) prefetch(i);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i + ahead < slots.size()) prefetch(i + ahead);
    Slot& slot = engine_.storage.slots[slots[i]];
    slot.clear_queued(priority);
    if (slot.state().is(Phase::unstamped)) stamp(slots[i], slot);
    filed_behind_ |= refile(slots[i]);
  }
}

[[gnu::cold, gnu::noinline]] void Agenda::search_for_lost(Priority priority,
                                                          Budget& budget) noexcept {
  SlotIndex& next = tracks_[priority].search_for_lost;
  const auto visit = [&](SlotIndex index, const Slot& slot) {
    if (slot.control().queued(priority)) look_at({&index, 1}, priority);
    budget.spend();
    return !budget.spent();
  };
  next = engine_.storage.for_each_slot(visit, next);
}

// If a step fails, whoever got in between sends a command.
[[gnu::noinline]] void Agenda::stamp(SlotIndex index, Slot& slot) noexcept {
  CallGuard call(engine_, Held::yes);
  with_pin(call, index, slot, false, [](Pinned& timer) {
    State seen = timer.slot.state();
    if (!seen.is(Phase::unstamped) || !timer.slot.begin_stamp(seen)) return false;
    seen = seen.as(Phase::stamping);
    return timer.slot.stamp(seen, timer.now());
  });
}

BELFRY_HOT [[gnu::noinline]] bool Agenda::refile(SlotIndex index) noexcept {
  const Slot& slot = engine_.storage.slots[index];
  const State state = slot.control().live() ? slot.state() : State{};
  if (state.is(Phase::ready))
    return false;  // only this thread sets that, and has listed or handed it out
  const Filed timer{index, &nodes_[index]};
  unfile(timer);
  if (!state.is(Phase::armed)) return false;

  const Traits traits = slot.traits();
  timer.node->set_traits(traits);
  timer.node->set_deadline(smaller(state.deadline(), never));
  Track& track = tracks_[traits.priority()];

  ++track.waiting;
  timeline_of(traits).insert(timer, recent_[traits.clock()]);
  return state.deadline() <= track.horizon.time[traits.clock()];
}

void Agenda::unfile(Filed timer) noexcept {
  const Place place = timer.node->place();
  if (place == Place::nowhere) return;
  Track& track = tracks_[timer.node->traits().priority()];
  if (place == Place::due || place == Place::held_back) {
    (place == Place::due ? track.due : track.held_back).erase(nodes_, timer);
  } else {
    --track.waiting;
    timeline_of(timer.node->traits()).erase(timer);
  }
}

std::uint64_t Agenda::caught_up_to() const noexcept {
  std::uint64_t least = tracks_[Priority::low].horizon.catch_up_requests;
  for (const Track& track : tracks_.values) least = smaller(least, track.horizon.catch_up_requests);
  return least;
}

void Agenda::shrink() noexcept {
  for (Track& track : tracks_.values) {
    for (Timeline& timeline : track.timelines.values) timeline.shrink();
  }
}

}  // namespace belfry::detail
