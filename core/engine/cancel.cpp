#include "engine/cancel.hpp"

#include "engine/wait.hpp"

namespace belfry::detail {
namespace {

/// What is left of a fast cancel of a timer that needs no cleanup.
inline void free_cancelled(CallGuard& call, TimerKey key, Slot& slot,
                           PackedInterval interval) noexcept {
  count_end(call, Ending::cancelled);
  call.engine.storage.give_block(call.caller().caches, interval.block());
  call.engine.storage.recycle(call.caller().caches, key, slot);
}

/// The most common cancel. It reaches no user code, so its CallGuard stays in registers. False,
/// with nothing changed, for any other.
inline bool try_cancel_plain(Engine& engine, TimerKey key) noexcept {
  Slot& slot = engine.storage.slots[index_of(key)];
  if (slot.traits().has(Flag::needs_cleanup)) return false;  // only a hint, as yet
  return with_call(engine, Held::yes, false, [&](CallGuard& call) {
    const auto cancelled =
        slot.try_cancel_fast(generation_of(key), call.thread(), /*only_plain=*/true);
    if (!cancelled) return false;
    if (cancelled->must_send) send(call, index_of(key), cancelled->traits.priority());
    free_cancelled(call, key, slot, cancelled->interval);
    return true;
  });
}

inline bool try_cancel_fast(CallGuard& call, TimerKey key) noexcept {
  Slot& slot = call.engine.storage.slots[index_of(key)];
  const auto cancelled = slot.try_cancel_fast(generation_of(key), call.thread());
  if (!cancelled) return false;
  if (cancelled->must_send) send(call, index_of(key), cancelled->traits.priority());
  if (cancelled->traits.has(Flag::needs_cleanup)) {
    Pinned timer(call, key, slot);
    destroy(timer, Ending::cancelled);
  } else {
    free_cancelled(call, key, slot, cancelled->interval);
  }
  return true;
}

BELFRY_HOT [[gnu::noinline]] CancelResult pin_and_cancel(CallGuard& call, TimerKey key) noexcept {
  return with_pin(call, key, CancelResult::gone, [](Pinned& timer) { return cancel(timer); });
}

BELFRY_HOT [[gnu::noinline]] CancelResult cancel_any(Engine& engine, TimerKey key) noexcept {
  return with_call(engine, Held::no, CancelResult::gone, [key](CallGuard& call) {
    return try_cancel_fast(call, key) ? CancelResult::cancelled : pin_and_cancel(call, key);
  });
}

// A fast cancel found no pin, so no submit: there is nothing left to wait for.
BELFRY_HOT [[gnu::noinline]] CancelResult cancel_any_and_wait(Engine& engine, TimerKey key,
                                                              Held held) noexcept {
  return with_call(engine, held, CancelResult::gone, [key](CallGuard& call) {
    if (try_cancel_fast(call, key)) return CancelResult::cancelled;
    const CancelResult result = pin_and_cancel(call, key);
    wait_for_end(call, key);
    return result;
  });
}

}  // namespace

[[gnu::noinline]] CancelResult cancel(CallGuard& call, TimerKey key) noexcept {
  return try_cancel_fast(call, key) ? CancelResult::cancelled : pin_and_cancel(call, key);
}

BELFRY_HOT [[gnu::noinline]] CancelResult cancel(Engine& engine, TimerId id) noexcept {
  if (!engine.owns(id)) return CancelResult::gone;
  return try_cancel_plain(engine, key_of(id)) ? CancelResult::cancelled
                                              : cancel_any(engine, key_of(id));
}

BELFRY_HOT CancelResult cancel_and_wait(Engine& engine, TimerId id, Held held) noexcept {
  if (!engine.owns(id)) return CancelResult::gone;
  return try_cancel_plain(engine, key_of(id)) ? CancelResult::cancelled
                                              : cancel_any_and_wait(engine, key_of(id), held);
}

}  // namespace belfry::detail
