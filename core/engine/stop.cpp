#include "engine/stop.hpp"

#include <optional>

#include "engine/cancel.hpp"
#include "engine/wait.hpp"

namespace belfry::detail {
namespace {

/// Cancels each live timer that is not `spared`. It goes by the slots, as a command may be late.
template <class Spared>
bool cancel_all(CallGuard& call, const Spared& spared) noexcept {
  call.engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    with_pin(call, index, slot, CancelResult::gone,
             [&](Pinned& timer) { return spared(timer) ? CancelResult::gone : cancel(timer); });
    return !call.engine.inert();
  });
  return true;
}

/// Whether `holds(Pinned&)` for every timer that anything still holds.
template <class Holds>
bool all_timers(CallGuard& call, const Holds& holds) noexcept {
  return SlotIndex::none == call.engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    if (!slot.pin_to_wait(std::nullopt)) return true;
    Pinned timer(call, make_key(index, slot.generation()), slot);
    return holds(timer);
  });
}

}  // namespace

void stop(Engine& engine, Stop mode) noexcept {
  with_call(engine, Held::yes, false, [&](CallGuard& call) {
    // If each capture's destructor calls stop, the sweep must not nest once for each timer.
    Tally<ThreadId>& stopping = call.caller().stopping;
    if (stopping.get() == call.thread()) return false;
    stopping.set(call.thread());
    engine.gate.close(mode, engine.clocks);
    engine.doorbell.wake_now();
    cancel_all(call, [&](Pinned& timer) {
      const State state = timer.slot.state();
      return state.waiting() && engine.gate.spares(timer.traits.clock(), state.deadline());
    });
    stopping.set(ThreadId::none);
    return true;
  });
}

void cancel_spared(Engine& engine) noexcept {
  with_call(engine, Held::yes, false, [&](CallGuard& call) {
    return engine.callers.live_timers() != 0 &&
           cancel_all(call, [](Pinned& /*timer*/) { return false; });
  });
}

bool is_inside(Engine& engine) noexcept {
  return with_call(engine, Held::yes, true, [&](CallGuard& call) {
    return engine.library.this_thread().owner == engine.serial ||
           call.caller().stopping.get() == call.thread() ||
           !all_timers(call, [&](Pinned& timer) { return !is_inside(timer, call.thread()); });
  });
}

bool wait_for_all(Engine& engine, Instant limit) noexcept {
  return !is_inside(engine) && with_call(engine, Held::yes, false, [&](CallGuard& call) {
    return all_timers(call, [&](Pinned& timer) {
      return wait_until(timer, [&] { return is_over(timer); }, limit);
    });
  });
}

}  // namespace belfry::detail
