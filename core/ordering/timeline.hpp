#pragma once

#include "ordering/heap.hpp"
#include "ordering/wheel.hpp"
#include "slots/slot_table.hpp"

namespace belfry::detail {

/// The waiting timers of one clock: far ones in the wheel, near ones in the heap.
class Timeline {
 public:
  Timeline(const SlotTable& slots, Wheel::Lists& lists, ClockKind clock)
      : slots_(slots), lists_(lists), wheel_(lists, clock) {}

  [[nodiscard]] bool empty() const noexcept { return heap_.empty() && wheel_.empty(); }
  void insert(SlotIndex index, Node& node) noexcept { wheel_.insert(index, node); }
  void erase_from_heap(Node& node) noexcept { heap_.erase(node); }

  /// The first timer in order, if its deadline is at most `time`. It stays filed.
  [[nodiscard]] Filed first_due(Instant time) noexcept;

  /// When to look again. It is cheap, and may be too early.
  [[nodiscard]] Wake wake() const noexcept;

  /// The same exactly, with the timer that sets it, at the price of filling the heap early.
  [[nodiscard]] Heap::Soonest exact_wake() noexcept;

 private:
  void cascade(const Wheel::Bucket& bucket) noexcept;
  [[nodiscard]] bool move_to_heap(ListId list) noexcept;
  [[nodiscard]] Filed any_due(ListId list, Instant time) const noexcept;

  const SlotTable& slots_;
  Wheel::Lists& lists_;
  Wheel wheel_;
  Heap heap_;
};

}  // namespace belfry::detail
