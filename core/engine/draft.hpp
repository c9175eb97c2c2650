#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/plan.hpp>
#include <memory>
#include <new>

#include "engine/call_guard.hpp"

namespace belfry::detail {

/// Throws TooManyTimers.
[[noreturn, gnu::cold]] void refuse_at_limit(const Engine& engine);

/// A timer that is being built. Unless it is published, all that it took is given back.
class Draft {
 public:
  explicit Draft(CallGuard& call) noexcept : engine_(call.engine), caller_(call.caller()) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (slot_ != nullptr) [[unlikely]]
      abandon(engine_, caller_.caches, key_, extras_, callable_, interval_);
  }

  /// False if the timer is refused.
  [[nodiscard]] bool take_slot(AtLimit at_limit) {
    const SlotIndex index =
        engine_.gate.closed() ? SlotIndex::none : engine_.storage.take_slot(caller_.caches);
    if (index != SlotIndex::none && engine_.admission.try_enter()) [[likely]] {
      slot_ = &engine_.storage.slots[index];
      key_ = make_key(index, Generation{static_cast<std::uint64_t>(slot_->generation()) + 1});
      return true;
    }
    if (index != SlotIndex::none)
      engine_.storage.slots.give(caller_.caches.slots, index, engine_.storage.slots[index]);
    caller_.counters.rejected.add();
    if (!engine_.gate.closed() && at_limit == AtLimit::fail) refuse_at_limit(engine_);
    return false;
  }

  [[nodiscard]] TimerKey key() const noexcept { return key_; }
  [[nodiscard]] Slot& slot() const noexcept { return *slot_; }

  [[nodiscard]] PackedInterval pack(Duration interval) {
    const PackedInterval packed = engine_.storage.pack(caller_.caches, interval);
    interval_ = packed.block();
    return packed;
  }

  [[nodiscard]] Block& take_extras() {
    extras_ = engine_.storage.take_block(caller_.caches);
    slot_->body().set_extras(extras_);
    Block& block = engine_.storage.blocks[extras_];
    new (block.spare_bytes()) Extras;
    return block;
  }

  /// The last step that can fail. Gives the traits that go with this callable and this thread.
  [[nodiscard]] Traits construct(CallableSource source, Traits traits) {
    const CallableOps& ops = *source.ops;
    Body& body = slot_->body();
    if (ops.needs_block) {
      callable_ = engine_.storage.take_block(caller_.caches);
      body.set_callable_block({&engine_.storage.blocks[callable_], callable_});
    }
    if (!traits.has(Flag::extras)) body.set_ops(ops);
    ops.construct(body.callable(ops), source.object, engine_.id_of(key_));
    const bool cleanup = ops.destroy != nullptr || ops.needs_block || traits.has(Flag::extras);
    return traits.with(Flag::needs_cleanup, cleanup).with_sequence(++caller_.sequence);
  }

  /// See Slot::publish.
  [[nodiscard]] bool publish(State state, Traits traits, unsigned pins) noexcept {
    caller_.counters.added.add();
    return std::exchange(slot_, nullptr)->publish(state, traits, pins);
  }

 private:
  static void abandon(Engine& engine, Caches& caches, TimerKey key, BlockIndex extras,
                      BlockIndex callable, BlockIndex interval) noexcept;

  Engine& engine_;
  Caller& caller_;
  Slot* slot_ = nullptr;
  TimerKey key_ = TimerKey::none;
  BlockIndex extras_ = BlockIndex::none;
  BlockIndex callable_ = BlockIndex::none;
  BlockIndex interval_ = BlockIndex::none;
};

}  // namespace belfry::detail
