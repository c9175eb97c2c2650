#include <optional>

#include "engine/steps.hpp"

namespace belfry::detail {

/// Runs `body(Pinned&)` on every live timer. It goes by the slots, since a command may be late.
template <class Body>
void Engine::sweep(const Body& body) {
  call(false, [&](Caller& caller) {
    slots_.for_each([&](SlotIndex index, Slot& slot) {
      if (slot.pin(std::nullopt)) {
        Pinned timer(*this, caller, make_key(index, slot.control().generation()), slot);
        body(timer);
      }
    });
    return true;
  });
}

void Engine::stop(Stop mode) noexcept {
  // If each capture's destructor calls stop, the sweep must not nest once for each timer.
  if (inert() || Frame::inside(serial(), Frame::stopping)) return;
  const Frame frame(serial(), Frame::stopping);
  gate_.close(mode, clocks_);
  doorbell_.wake_now();
  sweep([this](Pinned& timer) {
    const State state = timer.slot.state();
    const bool spared =
        state.is_waiting() && gate_.spares(timer.traits.clock(), timer.due_time(state.deadline()));
    if (!spared) cancel(timer);
  });
}

void Engine::cancel_spared() noexcept {
  if (size() != 0) sweep([this](Pinned& timer) { cancel(timer); });
}

bool Engine::wait_for_all() noexcept {
  if (inert() || Frame::inside(serial())) return false;
  sweep([this](Pinned& timer) { wait_until_dead(timer); });
  return true;
}

}  // namespace belfry::detail
