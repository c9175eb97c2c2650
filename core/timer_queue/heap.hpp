#pragma once

#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "slot/storage.hpp"
#include "timer_queue/rank.hpp"
#include "timer_queue/wakeup.hpp"

namespace belfry::detail {

/// Keeps the timers that are nearly due in exact order. Only the timer thread touches it, so it has
/// no lock.
///
/// It is a 4-ary heap of chains. A timer that ranks behind the one pushed before it just joins that
/// one's chain, so timers that arrive in order cost a constant each, however many they are.
class Heap {
 public:
  explicit Heap(const Nodes& nodes) noexcept : nodes_(nodes) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap() { free_from(0); }

  [[nodiscard]] bool empty() const noexcept { return end_ == root; }
  [[nodiscard]] Instant top_deadline() const noexcept { return first_segment_[root].deadline; }
  [[nodiscard]] NodeRef top() const noexcept {
    assert(!empty());
    return ref(first_segment_[root].index);
  }

  /// This cannot fail. Without memory for a new entry the timer joins an existing chain, which is
  /// slower but still exact.
  void push(NodeRef timer) noexcept {
    assert(timer.node->place() == Place::nowhere);
    searched_for_ = not_searched;
    const NodeRef last = std::exchange(last_pushed_, timer);
    if (!last || is_before(*timer.node, *last.node)) return push_entry(timer);
    timer.node->set_place(Place::heap_chain);
    timer.node->previous = last.index;
    timer.node->next = SlotIndex::none;
    last.node->next = timer.index;
  }
  void erase(NodeRef timer) noexcept {
    searched_for_ = not_searched;
    if (last_pushed_.node == timer.node) last_pushed_ = {};
    unlink(timer);
    timer.node->set_place(Place::nowhere);
  }
  void pop(NodeRef first) noexcept {
    assert(first.index == top().index);
    const SlotIndex next = first.node->next;
    if (end_ != root + 1 || next == SlotIndex::none) return erase(first);
    searched_for_ = not_searched;
    Node& successor = nodes_[next];  // of the only chain
    successor.set_place(Place::heap_entry);
    successor.heap_position = root;
    first_segment_[root] = {successor.deadline(), next};
    first.node->set_place(Place::nowhere);
  }
  /// Frees the segments that the heap does not need now.
  void shrink() noexcept { free_from(segment_of(end_) + 1); }

  /// The timer whose wake-up comes first. With slack that need not be the top one, so it takes a
  /// search, whose answer is kept until the heap changes. For `last_busy`, see wakeup.hpp.
  struct Soonest {
    Wakeup wakeup = Wakeup::none();
    NodeRef timer;
    std::size_t looked_at = 0;
  };
  [[nodiscard]] const Soonest& soonest(Instant last_busy) noexcept {
    if (last_busy != searched_for_) search(last_busy);
    return found_;
  }

 private:
  struct Entry {
    Instant deadline;
    SlotIndex index;
  };
  using Position = std::uint32_t;

  /// The root is at 3 so that the four children of any entry share one cache line, in one segment.
  static constexpr Position root = 3;
  static constexpr Position first_child(Position parent) noexcept { return parent * 4 - 8; }
  static constexpr Position parent_of(Position child) noexcept { return child / 4 + 2; }

  /// The first entries are in the heap itself, so that it always has room for some. The others lie
  /// in segments of doubling size, as memory/segments.hpp numbers them, so that growing copies
  /// none.
  static constexpr Position inline_entries = seam::tiny_budgets ? 8 : 32;

  /// To stay short, the search for the first wake-up honours the slack of only this many timers.
  static constexpr std::size_t slack_search_limit = 384;
  static constexpr Instant not_searched = never;

  [[nodiscard]] Entry& at(Position position) const noexcept {
    if (position < inline_entries) [[likely]]
      return first_segment_[position];
    const unsigned segment = segment_of(position);
    return segments_[segment][position - segment_size(segment)];
  }
  [[nodiscard]] NodeRef ref(SlotIndex index) const noexcept { return {index, &nodes_[index]}; }
  [[nodiscard]] bool before(const Entry& a, const Entry& b) const noexcept {
    if (a.deadline != b.deadline) [[likely]]
      return a.deadline < b.deadline;
    return Rank::of(nodes_[a.index]) < Rank::of(nodes_[b.index]);
  }

  [[nodiscard]] bool make_room() noexcept;
  void free_from(unsigned segment) noexcept;
  void link_after(NodeRef earlier, NodeRef timer) noexcept;
  void push_entry(NodeRef timer) noexcept;
  void unlink(NodeRef timer) noexcept;
  void remove_entry(Position position) noexcept;
  void push_into_some_chain(NodeRef timer) noexcept;
  void place(Position position, Entry entry) noexcept;
  void sift_up(Position position, Entry entry) noexcept;
  void sift_down(Position position, Entry entry) noexcept;
  void search(Instant last_busy) noexcept;
  void search(Position position, Instant last_busy, Soonest& best) const noexcept;

  const Nodes& nodes_;
  Position end_ = root;
  NodeRef last_pushed_;  // the end of its chain
  Instant searched_for_ = not_searched;
  Soonest found_;
  std::array<Entry*, index_bits + 1> segments_{};
  alignas(cache_line) mutable std::array<Entry, inline_entries> first_segment_{};
};

}  // namespace belfry::detail
