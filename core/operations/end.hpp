#pragma once

// These functions end a timer. Only the one thread that made it Ending, or ran its last run, calls
// them.

#include <cassert>
#include <cstdint>

#include "engine/engine_guard.hpp"
#include "operations/snapshot.hpp"

namespace belfry::detail {

enum class Outcome : std::uint8_t { finished, cancelled };

/// Destroys the callable and the extras of a timer with a side block, and frees its slot. If the
/// timer is pinned it leaves some of that to the timer thread.
void end_with_extras(EngineGuard& guard, SlotIndex index, Slot& slot, Block& block) noexcept;
/// The part of that which must wait until the timer is not pinned.
void end_unpinned(EngineGuard& guard, SlotIndex index, Slot& slot, Block& block) noexcept;

/// Frees the slot, which may hold another timer from here on.
inline void free_slot(EngineGuard& guard, SlotIndex index, Slot& slot, State ending) noexcept {
  const State free = ending.freed();
  slot.transition_uncontested(free);
  guard.engine.waiters.notify(index);
  if (free.generation() != Generation{}) [[likely]]
    guard.engine.storage.slots.give(guard.thread_state().caches.slots, {&slot, index});
}

inline void destroy_callable(EngineGuard& guard, Slot& slot, const CallableOps& ops) noexcept {
  if (ops.destroy != nullptr) guard.call_user_code([&] { ops.destroy(slot.callable(ops)); });
  if (ops.needs_block) [[unlikely]]
    guard.engine.storage.blocks.give(guard.thread_state().caches.blocks, slot.callable_block());
}

/// Counts the timer as ended, destroys what it owns and frees its slot. The counts come first, so
/// that a capture's destructor finds them right.
inline void end(EngineGuard& guard, const Snapshot& timer, Outcome outcome) noexcept {
  Counters& counters = guard.thread_state().counters;
  assert(timer.state.is(Phase::ending) || timer.state.has(Flag::last));
  if (outcome == Outcome::finished) {
    counters.finished.add();
  } else {
    counters.cancelled.add();
  }
  guard.engine.timer_limit.release();
  if (timer.traits.has(Trait::cleanup)) {
    if (Block* const block = timer.slot.block()) [[unlikely]] {
      return guard.with_copy([index = timer.index, &slot = timer.slot, block](EngineGuard& copy) {
        end_with_extras(copy, index, slot, *block);
      });
    }
    destroy_callable(guard, timer.slot, *timer.slot.ops());
  }
  free_slot(guard, timer.index, timer.slot, timer.state);
}

// ---- Pins ----
//
// The timer thread calls a timer's executor, and after a correction its calendar, while the timer
// is not in a run. Any thread may end the timer meanwhile, and a cancel must not wait. So the timer
// thread first pins the timer, with a flag in a transition of its own.
//
// The ender destroys the callable as usual. If the flag is still set then, it leaves the executor,
// the calendar and the slot itself to the timer thread, and says so with Flag::left_to_pinner.
// Whichever of the two comes last frees the slot.

/// Notes this thread as the pinner, and returns the flag to set in that transition.
inline Flag about_to_pin(const EngineGuard& guard) noexcept {
  guard.engine.pinner.store(guard.thread(), std::memory_order_relaxed);
  return Flag::pinned;
}

/// After the transition, runs the user code in `use(Block&)`, and then unpins the timer.
template <class Use>
void use_pinned(EngineGuard& guard, SlotIndex index, Slot& slot, const Use& use) noexcept {
  Block& block = *slot.block();
  assert(slot.state().has(Flag::pinned));
  ++block.extras().pins;
  guard.call_user_code([&] { use(block); });
  --block.extras().pins;
  if (block.extras().pins != 0) return;
  for (State seen = slot.state();; seen = slot.state()) {
    if (!seen.has(Flag::left_to_pinner)) {
      if (slot.try_transition(seen, seen.without(Flag::pinned)))
        return guard.engine.waiters.notify(index);
    } else if (slot.try_transition(seen, seen.ending(guard.thread()).without(Flag::pinned))) {
      return end_unpinned(guard, index, slot, block);
    }
  }
}

}  // namespace belfry::detail
