#pragma once

#include <array>
#include <cassert>
#include <cstdint>

#include "os/memory.hpp"
#include "slot/storage.hpp"
#include "timer_queue/rank.hpp"

namespace belfry::detail {

/// Starts to fetch the node and the slot that a walk will need some way on.
inline void prefetch_hinted(const Storage& storage, NodeRef timer) noexcept {
  const SlotIndex ahead = timer.node->hint(timer.index);
  storage.nodes[ahead].prefetch();
  os::prefetch_to_read(&storage.slots[ahead]);
}

/// A doubly linked list of nodes, for a bucket of the wheel or for a backlog. A list of all zeroes
/// is empty.
///
/// A long list is mostly out of cache, and following it would take one miss at a time. So each node
/// also names the one that was added `lookahead` later, for a walk to fetch ahead.
class NodeList {
 public:
  static constexpr std::uint32_t lookahead = 16;

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }
  [[nodiscard]] const Node& back() const noexcept { return *last_node_; }
  [[nodiscard]] NodeRef front(const Nodes& nodes) const noexcept {
    assert(!empty());
    return {first_, &nodes[first_]};
  }

  void push_back(const Nodes& nodes, NodeRef added, Place place, unsigned level = 0) noexcept {
    assert(added.node->place() == Place::nowhere);
    added.node->set_place(place, level);
    added.node->previous = last_;
    added.node->next = SlotIndex::none;
    SlotIndex& link = empty() ? first_ : last_node_->next;
    link = added.index;
    last_ = added.index;
    last_node_ = added.node;

    SlotIndex& earlier = recent_[pushes_ % lookahead];
    if (size_ >= lookahead) nodes[earlier].set_hint(added.index);
    earlier = added.index;
    ++pushes_;
    ++size_;
  }

  void erase(const Nodes& nodes, NodeRef removed) noexcept {
    Node& node = *removed.node;
    Node* const before = node.previous == SlotIndex::none ? nullptr : &nodes[node.previous];
    SlotIndex& link = before != nullptr ? before->next : first_;
    assert(!empty() && link == removed.index);
    link = node.next;
    if (node.next != SlotIndex::none) {
      nodes[node.next].previous = node.previous;
    } else {
      last_ = node.previous;
      last_node_ = before;
    }
    node.set_place(Place::nowhere);
    --size_;
  }

  /// Takes the first `count` nodes, and calls `visit(NodeRef)` for each. That may add to this list.
  template <class Visit>
  void take_front(const Nodes& nodes, std::uint32_t count, const Visit& visit) noexcept {
    assert(!empty() && count <= size_);
    for (Node* node = &nodes[first_]; count != 0; --count) {
      const NodeRef first{first_, node};
      first_ = node->next;
      --size_;
      if (empty()) {
        last_ = SlotIndex::none;
      } else {
        node = &nodes[first_];
        node->previous = SlotIndex::none;
      }
      first.node->set_place(Place::nowhere);
      visit(first);
    }
  }

 private:
  SlotIndex first_ = SlotIndex::none;
  SlotIndex last_ = SlotIndex::none;
  Node* last_node_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t pushes_ = 0;
  std::array<SlotIndex, lookahead> recent_{};
};

}  // namespace belfry::detail
