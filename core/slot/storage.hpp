#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>

#include "memory/pool.hpp"
#include "memory/segments.hpp"
#include "os/memory.hpp"
#include "slot/block.hpp"
#include "slot/interval.hpp"
#include "slot/key.hpp"
#include "slot/node.hpp"
#include "slot/repeat_state.hpp"
#include "slot/slot.hpp"

namespace belfry::detail {

using Slots = Pool<Slot, SlotIndex>;
using Nodes = Segments<Node, SlotIndex>;

/// Counts the times that a slot's runs were dispatched. Unlike a Version it never wraps around, so
/// it tells a Task that has been kept for any length of time from a later one.
enum class Ticket : std::uint64_t {};

/// What a thread that waits for a slot sleeps on: see engine/waiters.hpp. It is odd while one may
/// be asleep. It only counts up, so a waiter that is woken before it sleeps finds another value.
using WaitWord = seam::Atomic<std::uint32_t>;
using WaitWords = Segments<WaitWord, SlotIndex>;

/// One thread's free slots and side blocks.
struct Caches {
  Slots::Cache slots;
  Blocks::Cache blocks;
  RareBlocks::Cache rare_blocks;
};

/// All the memory of a scheduler's timers. None of it is unmapped while the engine lives, so a
/// stale index is always safe to read.
///
/// Beside the slots are several arrays with an entry for every slot. A timer that does not need an
/// entry never touches it, and memory that is never touched costs nothing.
struct Storage {
  explicit Storage(os::Pages pages) noexcept
      : slots(pages), blocks(pages), rare_blocks(pages), nodes(pages) {}

  /// Takes a free slot, or returns none once `pool_capacity` are in use. Throws std::bad_alloc.
  Slots::Element take_slot(Caches& caches) {
    return slots.take(caches.slots, [this](SlotIndex first) {
      nodes.reserve(first);
      repeat_states.reserve(first);
      intervals.reserve(first);
      tickets.reserve(first);
      scopes.reserve(first);
      wait_words.reserve(first);
      tasks_by_page.reserve(static_cast<std::uint32_t>(first) / elements_per_page);
      // The timer thread reads a node before it writes it. On a fresh page that would be two
      // faults, and an interrupt for every CPU of the process.
      os::populate(&nodes[first], elements_per_page * sizeof(Node));
    });
  }
  void flush(Caches& caches) noexcept {
    slots.flush(caches.slots);
    blocks.flush(caches.blocks);
    rare_blocks.flush(caches.rare_blocks);
  }

  /// Gives back the memory of these slots' entries in the other arrays, and returns its size.
  [[nodiscard]] std::size_t discard_beside(std::uint32_t first, std::uint32_t end) const noexcept {
    return nodes.discard(first, end) + repeat_states.discard(first, end) +
           intervals.discard(first, end) + tickets.discard(first, end) + scopes.discard(first, end);
  }

  /// Only the timer thread calls this, so the increment needs no atomic read-modify-write.
  Ticket issue_ticket(SlotIndex index) noexcept {
    const Ticket next{static_cast<std::uint64_t>(tickets[index].get()) + 1};
    tickets[index].set(next);
    return next;
  }
  [[nodiscard]] std::atomic<std::uint32_t>& tasks_near(SlotIndex index) const noexcept {
    return tasks_by_page[static_cast<std::uint32_t>(index) / elements_per_page];
  }

  /// Calls `visit(index, slot)` for the slots from `first` on that may hold a timer, until it
  /// returns false. Returns the index to go on from, or none at the end.
  template <class Visit>
  SlotIndex for_each_slot(const Visit& visit, SlotIndex first = SlotIndex{first_index}) const {
    const std::uint32_t end = slots.end();
    for (auto i = static_cast<std::uint32_t>(first); i < end; ++i) {
      if (i % elements_per_page == 0 && slots.trimmed(i)) {
        i += elements_per_page - 1;
        if (!visit(SlotIndex{i}, empty_slot_)) return SlotIndex{i + 1};
      } else if (!visit(SlotIndex{i}, slots[SlotIndex{i}])) {
        return SlotIndex{i + 1};
      }
    }
    return SlotIndex::none;
  }

  Slots slots;
  Blocks blocks;
  RareBlocks rare_blocks;
  Nodes nodes;
  Segments<RepeatState, SlotIndex> repeat_states;
  Segments<IntervalCells, SlotIndex> intervals;
  Segments<Field<Ticket>, SlotIndex> tickets;
  /// For a timer with an Executor: see belfry/detail/executor_scope.hpp.
  Segments<Field<const ExecutorScope*>, SlotIndex> scopes;
  /// These are never trimmed, as a word that went back to zero could repeat a value.
  WaitWords wait_words;
  /// The Tasks that exist for each page of slots. Relaxed: it only shortens a search by stats().
  Segments<std::atomic<std::uint32_t>, std::uint32_t> tasks_by_page;

 private:
  mutable Slot empty_slot_;  // always Free: it is visited once in place of a trimmed page
};

}  // namespace belfry::detail
