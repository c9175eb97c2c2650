#include "timer_queue/heap.hpp"

#include <algorithm>
#include <utility>

#include "os/compiler.hpp"
#include "os/memory.hpp"
#include "time/scramble.hpp"

namespace belfry::detail {

bool Heap::make_room() noexcept {
  const unsigned segment = segment_of(end_);
  if (segments_[segment] == nullptr) [[unlikely]] {
    void* const memory =
        os::allocate_zeroed(segment_size(segment) * sizeof(Entry), os::Pages::small);
    segments_[segment] = static_cast<Entry*>(memory);
  }
  return segments_[segment] != nullptr;
}

void Heap::free_from(unsigned segment) noexcept {
  for (; segment < segments_.size(); ++segment) {
    os::free_zeroed(std::exchange(segments_[segment], nullptr),
                    segment_size(segment) * sizeof(Entry));
  }
}

inline void Heap::link_after(NodeRef earlier, NodeRef timer) noexcept {
  timer.node->set_place(Place::heap_chain);
  timer.node->previous = earlier.index;
  timer.node->next = std::exchange(earlier.node->next, timer.index);
  if (timer.node->next != SlotIndex::none) nodes_[timer.node->next].previous = timer.index;
}

BELFRY_HOT [[gnu::noinline]] void Heap::push_entry(NodeRef timer) noexcept {
  if (end_ >= inline_entries && !make_room()) return push_into_some_chain(timer);
  timer.node->set_place(Place::heap_entry);
  timer.node->next = SlotIndex::none;
  ++end_;
  sift_up(end_ - 1, {timer.node->deadline(), timer.index});
}

[[gnu::cold, gnu::noinline]] void Heap::push_into_some_chain(NodeRef timer) noexcept {
  const std::uint64_t any = scramble(static_cast<std::uint32_t>(timer.index));
  const Position position = root + static_cast<Position>(any % (end_ - root));
  const Rank rank = Rank::of(*timer.node);
  NodeRef earlier = ref(at(position).index);
  if (rank < Rank::of(*earlier.node)) {
    earlier.node->set_place(Place::heap_chain);
    earlier.node->previous = timer.index;
    timer.node->set_place(Place::heap_entry);
    timer.node->next = earlier.index;
    sift_up(position, {rank.deadline, timer.index});
  } else {
    while (earlier.node->next != SlotIndex::none &&
           !(rank < Rank::of(nodes_[earlier.node->next]))) {
      earlier = ref(earlier.node->next);
    }
    link_after(earlier, timer);
  }
  if (timer.node->next != SlotIndex::none) last_pushed_ = {};
}

BELFRY_HOT [[gnu::noinline]] void Heap::unlink(NodeRef timer) noexcept {
  Node& node = *timer.node;
  if (node.place() == Place::heap_chain) {
    nodes_[node.previous].next = node.next;
    if (node.next != SlotIndex::none) nodes_[node.next].previous = node.previous;
  } else {
    const Position position = node.heap_position;
    assert(node.place() == Place::heap_entry && position < end_ &&
           at(position).index == timer.index);
    if (node.next != SlotIndex::none) {
      nodes_[node.next].set_place(Place::heap_entry);
      sift_down(position, {nodes_[node.next].deadline(), node.next});
    } else {
      remove_entry(position);
    }
  }
}

/// Removes an entry, and fills the gap with the last one.
inline void Heap::remove_entry(Position position) noexcept {
  --end_;
  if (position == end_) return;
  const Entry last = at(end_);
  if (position != root && before(last, at(parent_of(position)))) {
    sift_up(position, last);
  } else {
    sift_down(position, last);
  }
}

inline void Heap::place(Position position, Entry entry) noexcept {
  at(position) = entry;
  nodes_[entry.index].heap_position = position;
}

inline void Heap::sift_up(Position position, Entry entry) noexcept {
  while (position != root && before(entry, at(parent_of(position)))) {
    place(position, at(parent_of(position)));
    position = parent_of(position);
  }
  place(position, entry);
}

inline void Heap::sift_down(Position position, Entry entry) noexcept {
  for (Position first = first_child(position); first < end_; first = first_child(position)) {
    const Entry* const children = &at(first);
    Position least = 0;
    for (Position child = 1; child < std::min(4U, end_ - first); ++child) {
      least = before(children[child], children[least]) ? child : least;
    }
    if (!before(children[least], entry)) break;
    place(position, children[least]);
    position = first + least;
  }
  place(position, entry);
}

[[gnu::noinline]] void Heap::search(Instant last_busy) noexcept {
  found_ = {};
  search(root, last_busy, found_);
  searched_for_ = last_busy;
}

void Heap::search(Position position, Instant last_busy, Soonest& best) const noexcept {
  if (position >= end_ || at(position).deadline >= best.wakeup.time()) return;
  for (SlotIndex index = at(position).index; index != SlotIndex::none; index = nodes_[index].next) {
    const Node& node = nodes_[index];
    if (node.deadline() >= best.wakeup.time()) break;
    ++best.looked_at;
    const bool gives_up = best.looked_at > slack_search_limit;
    const Wakeup wakeup = gives_up ? Wakeup(node.deadline()) : Wakeup::of(node, last_busy);
    if (wakeup < best.wakeup) {
      best.wakeup = wakeup;
      best.timer = ref(index);
    }
    if (node.deadline() >= best.wakeup.time()) break;
  }
  for (Position child = 0; child < 4; ++child)
    search(first_child(position) + child, last_busy, best);
}

}  // namespace belfry::detail
