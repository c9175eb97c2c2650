#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ordering/wake.hpp"
#include "slots/node.hpp"

namespace belfry::detail {

/// A filed timer.
struct Filed {
  SlotIndex index = SlotIndex::none;
  Node* node = nullptr;

  explicit operator bool() const noexcept { return node != nullptr; }
};

/// The exact order of the timers that are nearly due: a 4-ary heap by deadline, then by the order
/// added. Only the timer thread touches it, so nothing guards it.
///
/// A node in it keeps its position in `previous`, under a mark that no list link has, and its own
/// index in `next`.
class Heap {
 public:
  Heap() { entries_.reserve(first_capacity); }

  [[nodiscard]] static bool holds(const Node& node) noexcept { return node.previous >= mark; }

  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] Instant top_deadline() const noexcept { return entries_.front().deadline; }
  [[nodiscard]] Filed top() const noexcept { return filed_at(0); }

  /// Makes room for one more. False without memory.
  [[nodiscard]] bool make_room() noexcept {
    return entries_.size() < entries_.capacity() || grow();
  }
  /// After make_room.
  void push(SlotIndex index, Node& node) noexcept;
  void erase(Node& node) noexcept;

  /// The timer whose wake comes first.
  struct Soonest {
    Wake wake = Wake::none();
    Filed timer;
  };
  [[nodiscard]] Soonest soonest() const noexcept;

 private:
  struct Entry {
    Instant deadline;
    Node* node;
  };

  static constexpr std::uint32_t mark = 1U << 31U;
  static constexpr std::size_t arity = 4;
  /// With no more memory than this, timers still run, and in order unless the open buckets hold
  /// more.
  static constexpr std::size_t first_capacity = 1024;
  /// The search for the first wake honours the slack of the top five levels only, to stay short.
  static constexpr std::size_t slack_search_limit = 341;

  static bool before(const Entry& a, const Entry& b) noexcept {
    if (a.deadline != b.deadline) [[likely]]
      return a.deadline < b.deadline;
    return a.node->traits().sequence() < b.node->traits().sequence();
  }

  [[nodiscard]] Filed filed_at(std::size_t position) const noexcept {
    return {SlotIndex{entries_[position].node->next}, entries_[position].node};
  }
  bool grow() noexcept;
  void place(std::size_t position, Entry entry) noexcept;
  void sift_up(std::size_t position, Entry entry) noexcept;
  [[nodiscard]] std::size_t sink_hole(std::size_t position) noexcept;
  void search(std::size_t position, Soonest& best) const noexcept;

  std::vector<Entry> entries_;
};

}  // namespace belfry::detail
