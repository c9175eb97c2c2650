#pragma once

// How a thread enters the engine and gets hold of a timer.

#include <atomic>
#include <limits>

#include "engine/engine.hpp"

namespace belfry::detail {

/// Keeps the engine alive for one call, at the price of two plain stores: see Caller::depth.
class Engine::Visit {
 public:
  Visit(Engine& engine, Caller& caller) noexcept
      : engine_(engine), caller_(caller), depth_(caller.depth.load(std::memory_order_relaxed)) {
    caller.depth.store(depth_ + 1, std::memory_order_relaxed);
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    const bool must_free = caller_.must_free_engine && depth_ == 0;
    caller_.depth.store(depth_, std::memory_order_release);
    if (must_free) retire(&engine_);
  }

 private:
  Engine& engine_;
  Caller& caller_;
  std::uint32_t depth_;
};

/// A timer that this thread has pinned. It unpins at the end of its scope.
class Engine::Pinned {
 public:
  Pinned(Engine& owner, Caller& thread, TimerKey timer, Slot& home) noexcept
      : caller(thread), key(timer), slot(home), traits(home.traits()), engine_(owner) {}
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

  /// Waiters read `deaths_`, then the state, then sleep on `deaths_`; this follows Dead, and
  /// releases it, so they either see the state or do not sleep.
  ~Pinned() {
    const Slot::Control left = slot.unpin(ended_);
    if (left.free()) engine_.slots_.recycle(caller.slots, key, slot);
    if (ended_ && left.has_waiter()) {
      engine_.deaths_.fetch_add(1, std::memory_order_release);
      seam::wake(engine_.deaths_, std::numeric_limits<int>::max());
    }
  }

  [[nodiscard]] SlotIndex index() const noexcept { return index_of(key); }
  /// Null for a plain timer.
  [[nodiscard]] Extras* extras() const noexcept {
    return traits.has_extras() ? &engine_.slots_.extras(index()) : nullptr;
  }
  [[nodiscard]] Instant due_time(Instant deadline) const noexcept {
    return engine_.slots_.due_time(index(), traits, deadline);
  }

  /// This thread ended the timer, so LIVE goes with the pin.
  void mark_ended() noexcept { ended_ = true; }
  [[nodiscard]] bool ended() const noexcept { return ended_; }

  Caller& caller;
  const TimerKey key;
  Slot& slot;
  const Traits traits;

 private:
  Engine& engine_;
  bool ended_ = false;
};

/// Runs `body(Caller&)`. Every call that touches a slot goes through here, but for an add,
/// which cannot be made as a guest.
template <class Result, class Body>
Result Engine::call(Result if_inert, const Body& body) {
  if (inert()) [[unlikely]]
    return if_inert;
  Caller* const caller = callers_.mine();
  if (caller == nullptr) [[unlikely]]
    return call_as_guest<Result>(body);
  const Visit visit(*this, *caller);
  return body(*caller);
}

/// A thread with no memory for a record makes do with one on its stack.
template <class Result, class Body>
[[gnu::cold, gnu::noinline]] Result Engine::call_as_guest(Body body) {
  struct Guest {
    ~Guest() { callers.absorb(record); }
    std::shared_ptr<Engine> keep_alive;
    Callers& callers;
    Caller record;
  } guest{weak_from_this().lock(), callers_, {}};
  return body(guest.record);
}

/// Runs `body(Pinned&)`, unless the id is stale or foreign.
template <class Result, class Body>
Result Engine::with_timer(TimerId id, Result if_gone, const Body& body) {
  if (!owns(id)) return if_gone;
  return call(if_gone, [=, this](Caller& caller) -> Result {
    const TimerKey key{id.timer_};
    Slot& slot = slots_[index_of(key)];
    if (!slot.pin(generation_of(key))) return if_gone;
    Pinned timer(*this, caller, key, slot);
    return body(timer);
  });
}

}  // namespace belfry::detail
