#include "ordering/heap.hpp"

#include <algorithm>
#include <new>

namespace belfry::detail {

bool Heap::grow() noexcept {
  try {
    entries_.reserve(entries_.capacity() * 2);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void Heap::push(SlotIndex index, Node& node) noexcept {
  node.next = static_cast<std::uint32_t>(index);
  entries_.emplace_back();
  sift_up(entries_.size() - 1, {node.deadline(), &node});
}

// The hole sinks to a leaf and the last entry rises from there, where it usually belongs.
void Heap::erase(Node& node) noexcept {
  const std::size_t position = node.previous - mark;
  const Entry last = entries_.back();
  entries_.pop_back();
  if (position != entries_.size()) sift_up(sink_hole(position), last);
  node.previous = 0;
}

inline void Heap::place(std::size_t position, Entry entry) noexcept {
  entries_[position] = entry;
  entry.node->previous = mark + static_cast<std::uint32_t>(position);
}

inline void Heap::sift_up(std::size_t position, Entry entry) noexcept {
  while (position != 0 && before(entry, entries_[(position - 1) / arity])) {
    place(position, entries_[(position - 1) / arity]);
    position = (position - 1) / arity;
  }
  place(position, entry);
}

inline std::size_t Heap::sink_hole(std::size_t position) noexcept {
  for (std::size_t child = position * arity + 1; child < entries_.size();
       child = position * arity + 1) {
    const std::size_t end = std::min(child + arity, entries_.size());
    std::size_t least = child;
    while (++child < end) least = before(entries_[child], entries_[least]) ? child : least;
    place(position, entries_[least]);
    position = least;
  }
  return position;
}

Heap::Soonest Heap::soonest() const noexcept {
  Soonest best;
  search(0, best);
  return best;
}

void Heap::search(std::size_t position, Soonest& best) const noexcept {
  if (position >= entries_.size() || entries_[position].deadline >= best.wake.time()) return;
  const Node& node = *entries_[position].node;
  const bool deep = position >= slack_search_limit;
  const Wake wake = deep ? Wake(node.deadline(), false) : Wake::of(node);
  if (wake < best.wake) best = {wake, filed_at(position)};
  for (std::size_t child = 1; child <= arity; ++child) search(position * arity + child, best);
}

}  // namespace belfry::detail
