#pragma once

#include <cassert>
#include <memory>
#include <optional>

#include "engine/call_guard.hpp"
#include "slots/slot.hpp"

namespace belfry::detail {

/// A timer whose slot something has pinned.
struct TimerRef {
  TimerRef(Engine& owner, TimerKey timer, Slot& home) noexcept
      : engine(owner), key(timer), slot(home), traits(home.traits()) {}

  [[nodiscard]] SlotIndex index() const noexcept { return index_of(key); }
  [[nodiscard]] bool has_extras() const noexcept { return traits.has(Flag::extras); }
  [[nodiscard]] Block& block() const noexcept {
    assert(has_extras());

    return engine.storage.blocks[slot.body().extras()];
  }
  [[nodiscard]] Extras* extras() const noexcept { return &block().extras(); }
  [[nodiscard]] Extras* extras_or_null() const noexcept {
    return has_extras() ? extras() : nullptr;
  }
  [[nodiscard]] const CallableOps& ops() const noexcept {
    return has_extras() ? *extras()->ops : slot.body().ops();
  }
  [[nodiscard]] Instant now() const noexcept { return engine.clocks.now(traits.clock()); }

  Engine& engine;
  const TimerKey key;
  Slot& slot;
  const Traits traits;
};

/// A timer that this call has pinned. It unpins at the end of its scope.
class Pinned : public TimerRef {
 public:
  Pinned(CallGuard& guard, TimerKey timer, Slot& home) noexcept
      : TimerRef(guard.engine, timer, home), call(guard) {}
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

  /// Whatever a waiter waits for is done under a pin, so this is where it is woken.
  ~Pinned() {
    const Control left = slot.unpin(ended_);
    if (left.has_waiter()) [[unlikely]] {
      slot.clear_waiter();
      engine.waiters.wake_all();
    }
    if (left.free()) free();
  }

  /// This call ended the timer, so LIVE goes with the pin.
  void mark_ended() noexcept { ended_ = true; }

  CallGuard& call;

 private:
  void free() noexcept {
    Caches& caches = call.caller().caches;
    if (has_extras()) {
      std::destroy_at(extras());
      engine.storage.give_block(caches, slot.body().extras());
    }
    engine.storage.recycle(caches, key, slot);
  }

  bool ended_ = false;
};

/// Runs `body(Pinned&)`, unless the timer has ended.
template <class Result, class Body>
Result with_pin(CallGuard& call, TimerKey key, Result if_gone, const Body& body) {
  Slot& slot = call.engine.storage.slots[index_of(key)];
  if (!slot.pin(generation_of(key))) return if_gone;
  Pinned timer(call, key, slot);
  return body(timer);
}

/// The same for whichever timer lives in a slot.
template <class Result, class Body>
Result with_pin(CallGuard& call, SlotIndex index, Slot& slot, Result if_gone, const Body& body) {
  if (!slot.pin(std::nullopt)) return if_gone;
  Pinned timer(call, make_key(index, slot.generation()), slot);
  return body(timer);
}

/// The same as a whole call, unless the id is stale or foreign.
template <class Result, class Body>
Result with_timer(Engine& engine, TimerId id, Result if_gone, const Body& body) {
  if (!engine.owns(id)) return if_gone;
  return with_call(engine, Held::no, if_gone,
                   [&](CallGuard& call) { return with_pin(call, key_of(id), if_gone, body); });
}

}  // namespace belfry::detail
