#include "operations/stop.hpp"

#include "operations/cancel.hpp"
#include "operations/wait.hpp"

namespace belfry::detail {
namespace {

/// Cancels each live timer unless it is `spared`. It goes by the slots, as a command may be late.
template <class Spared>
void sweep(Engine& engine, const Spared& spared) noexcept {
  EngineGuard guard(engine);
  if (!guard) return;
  engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    const Snapshot timer(engine, index, slot);
    if (timer.state.live() && !spared(timer)) {
      guard.thread_state().latest_timer = index;
      cancel(guard, timer.key());
    }
    return !engine.in_forked_child();
  });
}

bool was_due(const Snapshot& timer) noexcept {
  return timer.engine.stop_state.lets_run(timer.clock(), timer.state.deadline());
}

}  // namespace

void stop(Engine& engine, Stop mode) noexcept {
  if (engine.in_forked_child() || !engine.stop_state.request(mode, engine.clocks)) return;
  engine.waker.wake_now();
  sweep(engine, [](const Snapshot& timer) {
    return (timer.state.is_armed() || timer.state.is(Phase::due)) && was_due(timer);
  });
}

void cancel_all_but_spared_runs(Engine& engine) noexcept {
  sweep(engine, [](const Snapshot& timer) { return timer.state.is(Phase::due) && was_due(timer); });
}

void cancel_all(Engine& engine) noexcept {
  if (engine.threads->live_timers() != 0) sweep(engine, [](const Snapshot&) { return false; });
}

// Many callbacks or destructors may each call stop. Trying this thread's latest timer first saves
// each of them a search of all the slots.
bool is_inside(Engine& engine) noexcept {
  const EngineGuard guard(engine);
  if (!guard || engine.library.this_thread().owner == engine.serial) return true;
  const SlotIndex hint = guard.thread_state().latest_timer;
  if (hint != SlotIndex::none && is_inside({engine, hint}, guard.thread())) return true;
  return SlotIndex::none != engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    return !is_inside({engine, index, slot}, guard.thread());
  });
}

bool wait_for_all(Engine& engine, Instant limit) noexcept {
  if (is_inside(engine)) return false;
  EngineGuard guard(engine);
  return guard && SlotIndex::none == engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    const Snapshot timer(engine, index, slot);
    return timer.state.is(Phase::free) || wait_for(guard, timer.key(), limit);
  });
}

}  // namespace belfry::detail
