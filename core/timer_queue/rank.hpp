#pragma once

#include <cstdint>

#include "slot/node.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// A timer's place in the order of runs: by deadline, and then in the order of adding.
struct Rank {
  static Rank of(const Node& node) noexcept { return {node.deadline(), node.traits().sequence()}; }

  friend bool operator<(Rank a, Rank b) noexcept {
    return a.deadline != b.deadline ? a.deadline < b.deadline : a.sequence < b.sequence;
  }

  Instant deadline;
  std::uint64_t sequence = 0;
};

/// Whether `a` ranks before `b`.
inline bool is_before(const Node& a, const Node& b) noexcept { return Rank::of(a) < Rank::of(b); }

/// A timer's node, together with the index of its slot.
struct NodeRef {
  SlotIndex index = SlotIndex::none;
  Node* node = nullptr;

  explicit operator bool() const noexcept { return node != nullptr; }
};

}  // namespace belfry::detail
