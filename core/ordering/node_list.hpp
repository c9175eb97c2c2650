#pragma once

#include <array>
#include <cassert>
#include <cstdint>

#include "ordering/rank.hpp"
#include "os/memory.hpp"
#include "slots/storage.hpp"

namespace belfry::detail {

inline void prefetch_node(const Nodes& nodes, SlotIndex index) noexcept {
  if (index == SlotIndex::none) return;
  os::prefetch(&nodes[index]);
  os::prefetch(&nodes[index] + 1);  // its end may lie on the next line
}

/// A doubly linked list of nodes: a bucket of the wheel, or runs that are due. All zeroes is empty.
///
/// A long list is mostly out of cache, and following it would take one miss at a time. So each node
/// also names the one that was added `lookahead` later, for a walk to fetch ahead.
class NodeList {
 public:
  static constexpr std::uint32_t lookahead = 16;

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }
  [[nodiscard]] SlotIndex last() const noexcept { return last_; }
  [[nodiscard]] Filed front(const Nodes& nodes) const noexcept {
    assert(!empty());
    return {first_, &nodes[first_]};
  }

  void push_back(const Nodes& nodes, Filed added, Place place) noexcept {
    assert(added.node->place() == Place::nowhere);
    added.node->set_place(place);
    added.node->previous = last_;
    added.node->next = SlotIndex::none;
    (empty() ? first_ : nodes[last_].next) = added.index;
    last_ = added.index;

    SlotIndex& earlier = recent_[pushes_++ % lookahead];
    if (size_++ >= lookahead) nodes[earlier].set_ahead(added.index);
    earlier = added.index;
  }

  void erase(const Nodes& nodes, Filed removed) noexcept {
    Node& node = *removed.node;
    SlotIndex& forward = node.previous == SlotIndex::none ? first_ : nodes[node.previous].next;
    SlotIndex& backward = node.next == SlotIndex::none ? last_ : nodes[node.next].previous;
    assert(!empty() && forward == removed.index && backward == removed.index);
    forward = node.next;
    backward = node.previous;
    node.set_place(Place::nowhere);
    --size_;
  }

  Filed pop_front(const Nodes& nodes) noexcept {
    const Filed first = front(nodes);
    prefetch_node(nodes, first.node->ahead());
    erase(nodes, first);
    return first;
  }

 private:
  SlotIndex first_ = SlotIndex::none;
  SlotIndex last_ = SlotIndex::none;
  std::uint32_t size_ = 0;
  std::uint32_t pushes_ = 0;
  std::array<SlotIndex, lookahead> recent_{};
};

}  // namespace belfry::detail
