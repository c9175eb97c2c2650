#include "ordering/timeline.hpp"

#include <algorithm>

namespace belfry::detail {

// A bucket is opened only when it may hold something that comes before the heap's top, which keeps
// the heap small however much is due.
Filed Timeline::first_due(Instant time) noexcept {
  for (;;) {
    const bool top_is_due = !heap_.empty() && heap_.top_deadline() <= time;
    const auto bucket = wheel_.advance(top_is_due ? heap_.top_deadline() : time);
    if (!bucket) return top_is_due ? heap_.top() : Filed{};
    if (bucket->level != 0) {
      cascade(*bucket);
    } else if (!move_to_heap(bucket->list)) {
      return !heap_.empty() && heap_.top_deadline() <= time ? heap_.top()
                                                            : any_due(bucket->list, time);
    }
  }
}

// From the wide levels, a timer that was postponed goes straight to its new deadline, and costs no
// wake-up at its old one. An earlier deadline comes with a command.
void Timeline::cascade(const Wheel::Bucket& bucket) noexcept {
  SlotIndex next = lists_.front(bucket.list);
  lists_.forget(bucket.list);
  while (next != SlotIndex::none) {
    const SlotIndex index = next;
    Node& node = lists_.node(index);
    next = Wheel::Lists::after(node);
    lists_.prefetch(node.ahead);
    if (bucket.level > 1) {
      if (node.ahead != SlotIndex::none) os::prefetch(&slots_[node.ahead]);
      const State state = slots_[index].state();
      if (state.is_armed()) node.set_deadline(std::max(node.deadline(), state.deadline()));
    }
    wheel_.insert(index, node);
  }
}

/// False if memory ran out first.
bool Timeline::move_to_heap(ListId list) noexcept {
  while (!lists_.empty(list)) {
    if (!heap_.make_room()) return false;
    const SlotIndex index = lists_.front(list);
    Node& node = lists_.node(index);
    lists_.prefetch(node.ahead);
    os::prefetch(&slots_[index]);
    lists_.unlink(node);
    heap_.push(index, node);
  }
  return true;
}

/// Without memory for the heap, due timers come straight from their bucket.
Filed Timeline::any_due(ListId list, Instant time) const noexcept {
  for (SlotIndex index = lists_.front(list); index != SlotIndex::none;) {
    Node& node = lists_.node(index);
    if (node.deadline() <= time) return {index, &node};
    index = Wheel::Lists::after(node);
  }
  return {};
}

Wake Timeline::wake() const noexcept {
  return std::min(heap_.soonest().wake, wheel_.soonest().wake);
}

Heap::Soonest Timeline::exact_wake() noexcept {
  for (;;) {
    const Heap::Soonest near = heap_.soonest();
    const Wheel::Soonest far = wheel_.soonest();
    if (near.wake <= far.wake) return near;
    if (!move_to_heap(far.bucket->list)) return {std::min(far.wake, heap_.soonest().wake), {}};
  }
}

}  // namespace belfry::detail
