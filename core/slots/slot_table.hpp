#pragma once

#include <atomic>
#include <cstdint>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/extras.hpp"
#include "slots/key.hpp"
#include "slots/node.hpp"
#include "slots/segments.hpp"
#include "slots/slot.hpp"

namespace belfry::detail {

using Nodes = Segments<Node, os::Use::dense>;

/// One thread's free slots: a list that it takes from and gives to, and one full batch in reserve,
/// so that a thread at the boundary does not trade a batch on every call.
struct SlotCache {
  Slot::FreeLink list{SlotIndex::none, 0};
  SlotIndex reserve = SlotIndex::none;
};

/// Every slot of a scheduler, and the free ones among them. Slots move between threads in batches,
/// over a lock-free stack. The table grows when that is empty, and never shrinks.
class SlotTable {
 public:
  /// The shared stack is touched once in this many calls at most, and a thread keeps two batches.
  static constexpr std::uint32_t batch_size = 64;
  static constexpr std::uint32_t first_index = batch_size;
  static constexpr std::uint32_t capacity = (1U << index_bits) - first_index;

  Slot& operator[](SlotIndex index) const noexcept { return slots_[index]; }
  [[nodiscard]] const Nodes& nodes() const noexcept { return nodes_; }
  [[nodiscard]] Extras& extras(SlotIndex index) const noexcept { return extras_[index]; }
  /// Throws std::bad_alloc.
  void reserve_extras(SlotIndex index) { extras_.reserve(index); }

  /// When the timer with this deadline in its state comes due: jitter included.
  [[nodiscard]] Instant due_time(SlotIndex index, Traits traits, Instant deadline) const noexcept {
    return traits.has_extras() ? plus(deadline, extras_[index].jitter()) : deadline;
  }

  /// A free slot, or none at `capacity`. Throws std::bad_alloc.
  SlotIndex take(SlotCache& cache) {
    if (cache.list.length == 0 && !refill(cache)) return SlotIndex::none;
    const SlotIndex index = cache.list.next;
    cache.list = {slots_[index].free_link().next, cache.list.length - 1};
    if (cache.list.length != 0) os::prefetch(&slots_[cache.list.next]);
    return index;
  }

  /// Gives back a slot that nothing refers to.
  void give(SlotCache& cache, SlotIndex index, Slot& slot) noexcept {
    if (cache.list.length == batch_size) set_aside(cache);
    slot.set_free_link({cache.list.next, ++cache.list.length});
    cache.list.next = index;
  }

  /// Gives back the slot of a timer that is gone, unless it has used up its generations.
  void recycle(SlotCache& cache, TimerKey timer, Slot& slot) noexcept {
    if (generation_of(timer) != Generation::last) give(cache, index_of(timer), slot);
  }

  /// Shares all of a cache, as its thread leaves.
  void flush(SlotCache& cache) noexcept;

  /// Visits each slot that has ever been handed out. The read is part of the stop's handshake: an
  /// adder whose growth it misses will see the stop.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const std::uint32_t end = end_.load(std::memory_order_seq_cst);
    for (std::uint32_t i = first_index; i < end; ++i) visit(SlotIndex{i}, slots_[SlotIndex{i}]);
  }

 private:
  bool refill(SlotCache& cache);
  void set_aside(SlotCache& cache) noexcept;
  void push_batch(SlotIndex batch) noexcept;
  SlotIndex pop_batch() noexcept;
  SlotIndex grow();

  Segments<Slot, os::Use::dense> slots_;
  Nodes nodes_;
  Segments<Extras, os::Use::sparse> extras_;

  // The top batch's first slot, under a count of changes that tells a stale pop from a current one.
  alignas(cache_line) seam::Atomic<std::uint64_t> top_{0};
  seam::Atomic<std::uint32_t> end_{first_index};
};

}  // namespace belfry::detail
