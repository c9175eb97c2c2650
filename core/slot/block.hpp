#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <belfry/detail/callable.hpp>
#include <belfry/detail/timer_spec.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "memory/pool.hpp"
#include "os/seam.hpp"
#include "slot/key.hpp"
#include "slot/rare_block.hpp"

namespace belfry::detail {

/// The parts that only some timers have. Like the callable, they belong to the adder, the runner
/// and the ender in turn; the timer thread may also use the executor and the calendar while it has
/// the timer pinned. The ender empties each member, so the destructor is never needed.
struct Extras {
  std::weak_ptr<const void> lifetime_guard;
  TargetRef executor;
  std::shared_ptr<Group> group;

  TimerKey key = TimerKey::none;
  BlockIndex index = BlockIndex::none;            // of this block
  BlockIndex previous_member = BlockIndex::none;  // these two are under the group's lock
  BlockIndex next_member = BlockIndex::none;
  std::uint32_t pins = 0;  // the timer thread's; there are several only if its calls nest
};

/// A side block holds what does not fit a slot: either a timer's Extras, or a larger callable.
///
/// The atomic members are read by the rule in slot.hpp, so their values may be a later timer's.
class alignas(inline_alignment) Block {
 public:
  [[nodiscard]] Extras& extras() noexcept {
    return *std::launder(reinterpret_cast<Extras*>(bytes_.data()));
  }

  void describe(const CallableOps& ops, const char* label, RareBlock* rare) noexcept {
    rare_.store(rare, std::memory_order_release);
    ops_.store(&ops, std::memory_order_release);
    label_.store(label, std::memory_order_release);
  }
  [[nodiscard]] const CallableOps* ops() const noexcept {
    return ops_.load(std::memory_order_acquire);
  }
  [[nodiscard]] const char* label() const noexcept {
    return label_.load(std::memory_order_acquire);
  }

  /// Null unless the timer has a calendar or a stop token.
  [[nodiscard]] RareBlock* rare() const noexcept { return rare_.load(std::memory_order_acquire); }
  /// The calendar may be used by the same threads as the Extras.
  [[nodiscard]] LockedCalendar& calendar() const noexcept { return *rare()->extras().calendar; }

  /// What is left of Schedule::at_most, or zero for no limit.
  [[nodiscard]] std::uint64_t runs_left() const noexcept {
    return count_.load(std::memory_order_acquire);
  }
  void set_runs_left(std::uint64_t runs) noexcept { count_.store(runs, std::memory_order_release); }

  // ---- For the pool, and for an IndexStack once the timer is over ----
  [[nodiscard]] std::byte* bytes() noexcept { return bytes_.data(); }
  [[nodiscard]] std::uint32_t link() const noexcept {
    return static_cast<std::uint32_t>(runs_left());
  }
  void set_link(std::uint32_t next) noexcept { set_runs_left(next); }
  [[nodiscard]] static std::uint64_t age() noexcept { return 0; }
  static void restore_age(std::uint64_t /*age*/) noexcept {}

 private:
  std::array<std::byte, std::max(sizeof(Extras), block_size)> bytes_{};
  seam::Atomic<const CallableOps*> ops_{nullptr};
  seam::Atomic<const char*> label_{nullptr};
  seam::Atomic<RareBlock*> rare_{nullptr};
  seam::Atomic<std::uint64_t> count_{0};
};

using Blocks = Pool<Block, BlockIndex>;

}  // namespace belfry::detail
