#include "admin/stop.hpp"

#include "timer/cancel.hpp"
#include "timer/wait.hpp"

namespace belfry::detail {
namespace {

/// Cancels each live timer unless it is `spared`. It goes by the slots, as a command may be late.
template <class Spared>
void sweep(Engine& engine, const Spared& spared) noexcept {
  Call call(engine);
  if (!call) return;
  engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    const Snapshot timer(engine, index, slot);
    if (timer.state.live() && !spared(timer)) {
      call.caller().latest = index;
      cancel(call, timer.key());
    }
    return !engine.inert();
  });
}

bool was_due(const Snapshot& timer) noexcept {
  return timer.engine.gate.lets_run(timer.clock(), timer.state.deadline());
}

}  // namespace

void stop(Engine& engine, Stop mode) noexcept {
  if (engine.inert() || !engine.gate.close(mode, engine.clocks)) return;
  engine.doorbell.wake_now();
  sweep(engine, [](const Snapshot& timer) {
    return (timer.state.waiting() || timer.state.is(Phase::due)) && was_due(timer);
  });
}

void cancel_all_but_spared_runs(Engine& engine) noexcept {
  sweep(engine, [](const Snapshot& timer) { return timer.state.is(Phase::due) && was_due(timer); });
}

void cancel_all(Engine& engine) noexcept {
  if (engine.callers->live_timers() != 0) sweep(engine, [](const Snapshot&) { return false; });
}

// If each of many callbacks or destructors calls stop, the hint spares each a search.
bool is_inside(Engine& engine) noexcept {
  const Call call(engine);
  if (!call || engine.library.this_thread().owner == engine.serial) return true;
  const SlotIndex hint = call.caller().latest;
  if (hint != SlotIndex::none && is_inside({engine, hint}, call.thread())) return true;
  return SlotIndex::none != engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    return !is_inside({engine, index, slot}, call.thread());
  });
}

bool wait_for_all(Engine& engine, Instant limit) noexcept {
  if (is_inside(engine)) return false;
  Call call(engine);
  return call && SlotIndex::none == engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    const Snapshot timer(engine, index, slot);
    return timer.state.is(Phase::free) || wait_for(call, timer.key(), limit);
  });
}

}  // namespace belfry::detail
