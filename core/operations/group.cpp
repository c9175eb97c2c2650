#include "operations/group.hpp"

#include <utility>

#include "operations/cancel.hpp"
#include "operations/wait.hpp"

namespace belfry::detail {

Group::~Group() {
  if (EngineGuard guard(*engine_); guard) unlink_leavers(guard);
}

// A forked child does not lock, as a thread that it did not inherit may have held the lock.
std::size_t Group::size() noexcept {
  if (engine_->in_forked_child()) return 0;
  const std::lock_guard lock(lock_);
  std::size_t live = 0;
  for (BlockIndex index = first_; index != BlockIndex::none; index = member(index).next_member) {
    const TimerKey key = member(index).key;
    if (Snapshot(*engine_, index_of(key)).is_live(key)) ++live;
  }
  return live;
}

void Group::unlink(const Extras& leaver) noexcept {
  const BlockIndex previous = leaver.previous_member;
  const BlockIndex next = leaver.next_member;
  if (previous == BlockIndex::none && first_ != leaver.index) return;  // its join was refused
  BlockIndex& link = previous == BlockIndex::none ? first_ : member(previous).next_member;
  link = next;
  if (next != BlockIndex::none) member(next).previous_member = previous;
  if (first_uncancelled_ == leaver.index) first_uncancelled_ = next;
}

bool Group::leave(Extras& leaver) noexcept {
  if (const std::unique_lock lock(lock_, std::try_to_lock); lock) [[likely]] {
    unlink(leaver);
    return true;
  }
  Blocks& blocks = engine_->storage.blocks;
  leavers_.push(static_cast<std::uint32_t>(leaver.index),
                [&](std::uint32_t index) -> Block& { return blocks[BlockIndex{index}]; });
  return false;
}

void Group::unlink_leavers(EngineGuard& guard) noexcept {
  for (BlockIndex index{leavers_.pop_all()}; index != BlockIndex::none;) [[unlikely]] {
    Blocks& blocks = engine_->storage.blocks;
    const Blocks::Element block{&blocks[index], index};
    index = BlockIndex{block.address->link()};
    unlink(block.address->extras());
    blocks.give(guard.thread_state().caches.blocks, block);
  }
}

// A member is passed only once it has been cancelled, so each of several closes at once returns
// with all of them cancelled.
TimerKey Group::next_to_cancel(TimerKey done) noexcept {
  const std::lock_guard lock(lock_);
  if (first_uncancelled_ != BlockIndex::none && member(first_uncancelled_).key == done) {
    first_uncancelled_ = member(first_uncancelled_).next_member;
  }
  return first_uncancelled_ == BlockIndex::none ? TimerKey::none : member(first_uncancelled_).key;
}

bool Group::enter_close(Closer& closer) noexcept {
  const std::lock_guard lock(lock_);
  closed_.store(true, std::memory_order_relaxed);
  unsigned depth = 0;
  for (const Closer* other = closers_; other != nullptr; other = other->next) {
    if (other->thread == closer.thread) ++depth;
  }
  if (depth >= deepest_close) return false;
  closer.next = std::exchange(closers_, &closer);
  return true;
}

void Group::leave_close(const Closer& closer) noexcept {
  const std::lock_guard lock(lock_);
  Closer** link = &closers_;
  while (*link != &closer) link = &(*link)->next;
  *link = closer.next;
}

TimerKey Group::next_to_wait_for(EngineGuard& guard) noexcept {
  const std::lock_guard lock(lock_);
  unlink_leavers(guard);
  for (BlockIndex index = first_; index != BlockIndex::none; index = member(index).next_member) {
    const TimerKey key = member(index).key;
    if (!is_inside({*engine_, index_of(key)}, guard.thread())) return key;
  }
  return TimerKey::none;
}

// After any user code this may be a forked child.
std::size_t Group::close(Wait wait) noexcept {
  EngineGuard guard(*engine_);
  if (!guard) return 0;
  Closer closer{guard.thread()};
  if (!enter_close(closer)) return 0;
  std::size_t cancelled = 0;
  for (TimerKey key = next_to_cancel({}); key != TimerKey::none; key = next_to_cancel(key)) {
    if (cancel(guard, key) == CancelResult::cancelled) ++cancelled;
    if (engine_->in_forked_child()) return cancelled;
  }
  leave_close(closer);
  while (wait == Wait::yes) {
    const TimerKey key = next_to_wait_for(guard);
    if (key == TimerKey::none) break;
    wait_for_end(guard, key);
  }
  return cancelled;
}

}  // namespace belfry::detail
