#pragma once

#include <cstdint>
#include <new>

#include "os/inlining.hpp"
#include "os/memory.hpp"
#include "slots/block.hpp"
#include "slots/key.hpp"
#include "slots/node.hpp"
#include "slots/pool.hpp"
#include "slots/segments.hpp"
#include "slots/slot.hpp"

namespace belfry::detail {

using Nodes = Segments<Node, SlotIndex>;

/// One thread's free slots and blocks.
struct Caches {
  PoolCache slots;
  PoolCache blocks;
};

/// All the memory of a scheduler's timers. None of it is unmapped while the scheduler lives, so a
/// stale index is always safe to read.
struct Storage {
  explicit Storage(os::Pages pages) noexcept : slots(pages), blocks(pages), nodes(pages) {}

  /// None at `pool_capacity`. Throws std::bad_alloc.
  SlotIndex take_slot(Caches& caches) {
    return slots.take(caches.slots, [this](SlotIndex first) {
      nodes.reserve(first);
      // The timer thread reads a node before it writes it. On a fresh page that would be two
      // faults, and an interrupt for every CPU of the process.
      os::populate(&nodes[first], batch_size * sizeof(Node));
    });
  }
  /// Throws std::bad_alloc.
  BlockIndex take_block(Caches& caches) {
    const BlockIndex index = blocks.take(caches.blocks, [](BlockIndex /*first*/) {});
    if (index == BlockIndex::none) throw std::bad_alloc();
    return index;
  }

  /// Gives back the slot of a timer that is gone, unless it has used up its generations.
  void recycle(Caches& caches, TimerKey timer, Slot& slot) noexcept {
    if (generation_of(timer) != Generation::last) slots.give(caches.slots, index_of(timer), slot);
  }
  /// `index` may be none.
  void give_block(Caches& caches, BlockIndex index) noexcept {
    if (index != BlockIndex::none) [[unlikely]]
      blocks.give(caches.blocks, index, blocks[index]);
  }
  void flush(Caches& caches) noexcept {
    slots.flush(caches.slots);
    blocks.flush(caches.blocks);
  }

  /// Any block that this takes is the caller's to give back. Throws std::bad_alloc.
  PackedInterval pack(Caches& caches, Duration interval) {
    if (const auto packed = PackedInterval::of(interval)) [[likely]]
      return *packed;
    const BlockIndex index = take_block(caches);
    blocks[index].set_interval(interval);
    return PackedInterval::in(index);
  }

  /// The interval of a pinned timer in the state `seen`. False, with `seen` brought up to date, if
  /// that state has passed, and so may have given its block back.
  [[nodiscard]] bool read_interval(const Slot& slot, State& seen,
                                   Duration& interval) const noexcept {
    const BlockIndex block = seen.interval().block();
    if (block == BlockIndex::none) [[likely]] {
      interval = seen.interval().value();
      return true;
    }
    interval = blocks[block].interval();
    const State before = std::exchange(seen, slot.state());
    return before == seen;
  }

  /// Calls `visit(index, slot)` for the slots from `first` on that may hold a timer, until it says
  /// false. Gives the index to go on from, or none at the end.
  template <class Visit>
  SlotIndex for_each_slot(const Visit& visit, SlotIndex first = SlotIndex{first_index}) const {
    const std::uint32_t end = slots.end();
    for (auto i = static_cast<std::uint32_t>(first); i < end; ++i) {
      if (i % batch_size == 0 && slots.trimmed(i)) {
        i += batch_size - 1;
        if (!visit(SlotIndex{i}, nobody_)) return SlotIndex{i + 1};
      } else if (!visit(SlotIndex{i}, slots[SlotIndex{i}])) {
        return SlotIndex{i + 1};
      }
    }
    return SlotIndex::none;
  }

  Pool<Slot, SlotIndex> slots;
  Pool<Block, BlockIndex> blocks;
  Nodes nodes;

 private:
  mutable Slot nobody_;  // always free: it is visited once in place of a trimmed page
};

}  // namespace belfry::detail
