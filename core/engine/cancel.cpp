#include "engine/cancel.hpp"

#include "engine/wait.hpp"

namespace belfry::detail {
namespace {

BELFRY_HOT [[gnu::noinline]] void destroy_cancelled(CallGuard& call, TimerKey key,
                                                    Slot& slot) noexcept {
  Pinned timer(call, key, slot);
  destroy(timer, Ending::cancelled);
}

/// The common cancel. False, with nothing changed, for any other.
inline bool try_cancel_fast(CallGuard& call, TimerKey key) noexcept {
  Storage& storage = call.engine.storage;
  Slot& slot = storage.slots[index_of(key)];
  const auto cancelled = slot.try_cancel_fast(generation_of(key), call.thread());
  if (!cancelled) return false;
  if (cancelled->must_send) send(call, index_of(key), cancelled->traits.priority());
  if (cancelled->traits.has(Flag::needs_cleanup)) {
    destroy_cancelled(call, key, slot);
  } else {
    count_end(call, Ending::cancelled);
    storage.give_block(call.caller().caches, cancelled->interval.block());
    storage.recycle(call.caller().caches, key, slot);
  }
  return true;
}

BELFRY_HOT [[gnu::noinline]] CancelResult pin_and_cancel(CallGuard& call, TimerKey key) noexcept {
  return with_pin(call, key, CancelResult::gone, [](Pinned& timer) { return cancel(timer); });
}

}  // namespace

[[gnu::noinline]] CancelResult cancel(CallGuard& call, TimerKey key) noexcept {
  return try_cancel_fast(call, key) ? CancelResult::cancelled : pin_and_cancel(call, key);
}

BELFRY_HOT CancelResult cancel(Engine& engine, TimerId id) noexcept {
  if (!engine.owns(id)) return CancelResult::gone;
  return with_call(engine, Held::no, CancelResult::gone, [id](CallGuard& call) {
    return try_cancel_fast(call, key_of(id)) ? CancelResult::cancelled
                                             : pin_and_cancel(call, key_of(id));
  });
}

// A fast cancel found no pin, so no submit: there is nothing left to wait for.
BELFRY_HOT CancelResult cancel_and_wait(Engine& engine, TimerId id, Held held) noexcept {
  if (!engine.owns(id)) return CancelResult::gone;
  return with_call(engine, held, CancelResult::gone, [id](CallGuard& call) {
    if (try_cancel_fast(call, key_of(id))) return CancelResult::cancelled;
    const CancelResult result = pin_and_cancel(call, key_of(id));
    wait_for_end(call, key_of(id));
    return result;
  });
}

}  // namespace belfry::detail
