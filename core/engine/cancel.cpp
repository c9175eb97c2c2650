#include "engine/steps.hpp"

namespace belfry::detail {

[[gnu::flatten]] CancelResult Engine::cancel(TimerId id) noexcept {
  return seize(id) ? CancelResult::cancelled : pin_and_cancel(id);
}

/// The common cancel, in one atomic step. False, with nothing changed, for any other.
inline bool Engine::seize(TimerId id) noexcept {
  if (!owns(id)) return false;
  return call(false, [=, this](Caller& caller) {
    const TimerKey key{id.timer_};
    Slot& slot = slots_[index_of(key)];
    const Slot::Seized seized = slot.seize(generation_of(key));
    if (seized == Slot::Seized::no) return false;
    if (seized == Slot::Seized::must_send) send(caller, index_of(key));
    count_end(caller, Ending::cancelled);
    slots_.recycle(caller.slots, key, slot);
    return true;
  });
}

[[gnu::flatten, gnu::noinline]] CancelResult Engine::pin_and_cancel(TimerId id) noexcept {
  return with_timer(id, CancelResult::gone, [this](Pinned& timer) { return cancel(timer); });
}

CancelResult Engine::cancel_and_wait(TimerId id) noexcept {
  if (seize(id)) return CancelResult::cancelled;
  return with_timer(id, CancelResult::gone, [this](Pinned& timer) {
    const CancelResult result = cancel(timer);
    if (!timer.ended() && !Frame::inside(serial(), timer.key)) wait_until_dead(timer);
    return result;
  });
}

// The other half is in ~Pinned.
void Engine::wait_until_dead(Pinned& timer) noexcept {
  timer.slot.mark_waiter();
  for (;;) {
    const std::uint32_t deaths = deaths_.load(std::memory_order_acquire);
    if (timer.slot.state() == State::dead()) return;
    seam::wait(deaths_, deaths);
  }
}

// Closing the extras waits for a stop listener that is running on another thread. That one finds
// the timer Dying, and returns at once.
[[gnu::noinline]] void Engine::destroy_user_objects(TimerKey key, Slot& slot,
                                                    Extras* extras) noexcept {
  const Frame frame(serial(), key);
  if (extras != nullptr) extras->close();
  if (slot.needs_destruction()) slot.destroy();
}

}  // namespace belfry::detail
