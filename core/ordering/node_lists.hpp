#pragma once

#include <array>
#include <cstdint>

#include "slots/slot_table.hpp"

namespace belfry::detail {

enum class ListId : std::uint32_t {};

/// Doubly linked lists of nodes: the wheels' buckets and the due lists. A link at either end of a
/// list names that list, so a node can be unlinked without knowing where it is.
///
/// A long list is mostly out of cache, and following it would take one miss at a time. So each node
/// also names the one that was added `lookahead` later, for a walk to fetch ahead.
template <std::uint32_t count>
class NodeLists {
 public:
  explicit NodeLists(const Nodes& nodes) noexcept : nodes_(nodes) {}

  [[nodiscard]] Node& node(SlotIndex index) const noexcept { return nodes_[index]; }

  void prefetch(SlotIndex index) const noexcept {
    if (index == SlotIndex::none) return;
    os::prefetch(&nodes_[index]);
    os::prefetch(&nodes_[index] + 1);  // its end may lie on the next line
  }

  [[nodiscard]] bool empty(ListId list) const noexcept {
    return (occupied_[number(list) / 64] & bit(list)) == 0;
  }
  [[nodiscard]] SlotIndex front(ListId list) const noexcept {
    return empty(list) ? SlotIndex::none : SlotIndex{ends_[number(list)].first};
  }
  [[nodiscard]] static SlotIndex after(const Node& node) noexcept {
    return is_end(node.next) ? SlotIndex::none : SlotIndex{node.next};
  }

  /// Which of the 64 lists from `first`, a multiple of 64, hold something.
  [[nodiscard]] std::uint64_t occupancy(ListId first) const noexcept {
    return occupied_[number(first) / 64];
  }

  void push_back(ListId list, SlotIndex index, Node& added) noexcept {
    const std::uint32_t end = first_end + number(list);
    Ends& ends = ends_[number(list)];
    if (empty(list)) {
      ends.last = end;
      ends.pushes = 0;
      occupied_[number(list) / 64] |= bit(list);
    }
    added.previous = ends.last;
    added.next = end;
    forward_link(added.previous) = ends.last = static_cast<std::uint32_t>(index);

    Node*& earlier = ends.recent[ends.pushes % lookahead];
    if (ends.pushes++ >= lookahead) earlier->ahead = index;
    earlier = &added;
  }

  void unlink(Node& removed) noexcept {
    forward_link(removed.previous) = removed.next;
    backward_link(removed.next) = removed.previous;
    if (removed.previous == removed.next) forget(ListId{removed.next - first_end});
    removed.previous = 0;
  }

  /// Empties a list at once. Its nodes can still be walked with `after`, and must all be refiled.
  void forget(ListId list) noexcept { occupied_[number(list) / 64] &= ~bit(list); }

 private:
  static constexpr std::uint32_t lookahead = 16;

  struct Ends {
    std::uint32_t first;
    std::uint32_t last;
    std::uint32_t pushes;
    std::array<Node*, lookahead> recent;
  };

  static constexpr std::uint32_t first_end = 1U << index_bits;

  static std::uint32_t number(ListId list) noexcept { return static_cast<std::uint32_t>(list); }
  static std::uint64_t bit(ListId list) noexcept { return std::uint64_t{1} << number(list) % 64; }
  static bool is_end(std::uint32_t link) noexcept { return link >= first_end; }

  std::uint32_t& forward_link(std::uint32_t of) noexcept {
    return is_end(of) ? ends_[of - first_end].first : nodes_[SlotIndex{of}].next;
  }
  std::uint32_t& backward_link(std::uint32_t of) noexcept {
    return is_end(of) ? ends_[of - first_end].last : nodes_[SlotIndex{of}].previous;
  }

  const Nodes& nodes_;
  std::array<std::uint64_t, (count + 63) / 64> occupied_{};
  std::array<Ends, count> ends_;  // meaningful only where occupied
};

}  // namespace belfry::detail
