#include "engine/group.hpp"

#include <utility>

#include "engine/cancel.hpp"
#include "engine/wait.hpp"

namespace belfry::detail {

std::shared_ptr<Group> Group::make(Engine& engine) { return {new Group(engine), disown}; }

// In a forked child the lock may be held for ever.
void Group::disown(Group* group) noexcept {
  if (group->birthplace_.left()) return;
  std::unique_lock lock(group->lock_);
  group->disowned_ = true;
  const bool empty = group->first_ == SlotIndex::none;
  lock.unlock();
  if (empty) delete group;
}

std::size_t Group::size() noexcept {
  const std::lock_guard lock(lock_);
  return joined_ - ended_.load(std::memory_order_relaxed);
}

TimerRef Group::member(SlotIndex index) const noexcept {
  Slot& slot = engine_.storage.slots[index];
  return {engine_, make_key(index, slot.generation()), slot};
}

void Group::link(SlotIndex index, Extras& joiner) noexcept {
  joiner.group = this;
  joiner.next_member = first_;
  if (first_ != SlotIndex::none) member(first_).extras()->previous_member = index;
  first_ = first_uncancelled_ = index;
  ++joined_;
}

void Group::leave(SlotIndex index, Extras& leaver) noexcept {
  std::unique_lock lock(lock_);
  const SlotIndex previous = leaver.previous_member;
  const SlotIndex next = leaver.next_member;
  (previous == SlotIndex::none ? first_ : member(previous).extras()->next_member) = next;
  if (next != SlotIndex::none) member(next).extras()->previous_member = previous;
  if (first_uncancelled_ == index) first_uncancelled_ = next;
  const bool last = disowned_ && first_ == SlotIndex::none;
  lock.unlock();
  if (last) delete this;
}

// A member is passed only once it has been cancelled, so each of several closes at once returns
// with all of them cancelled.
TimerKey Group::next_to_cancel(TimerKey done) noexcept {
  const std::lock_guard lock(lock_);

  if (first_uncancelled_ != SlotIndex::none && member(first_uncancelled_).key == done) {
    first_uncancelled_ = member(first_uncancelled_).extras()->next_member;
  }
  return first_uncancelled_ == SlotIndex::none ? TimerKey::none : member(first_uncancelled_).key;
}

bool Group::enter_close(Closer& closer) noexcept {
  const std::lock_guard lock(lock_);
  closed_.store(true, std::memory_order_relaxed);
  unsigned depth = 0;
  for (const Closer* other = closers_; other != nullptr; other = other->next) {
    if (other->thread == closer.thread && ++depth == deepest_close) return false;
  }
  closer.next = std::exchange(closers_, &closer);
  return true;
}

void Group::leave_close(const Closer& closer) noexcept {
  const std::lock_guard lock(lock_);
  Closer** link = &closers_;
  while (*link != &closer) link = &(*link)->next;
  *link = closer.next;
}

std::size_t Group::close(CallGuard& call, Wait wait) noexcept {
  Closer closer{call.thread()};
  if (!enter_close(closer)) return 0;
  std::size_t cancelled = 0;
  for (TimerKey key = TimerKey::none; (key = next_to_cancel(key)) != TimerKey::none;) {
    if (cancel(call, key) == CancelResult::cancelled) ++cancelled;
    if (call.engine.inert()) return cancelled;  // a destructor has forked, and this is the child
  }
  leave_close(closer);
  if (wait == Wait::yes) wait_for_members(call);
  return cancelled;
}

TimerKey Group::next_to_wait_for(ThreadId waiter) noexcept {
  const std::lock_guard lock(lock_);
  for (SlotIndex index = first_; index != SlotIndex::none;) {
    const TimerRef timer = member(index);
    if (!is_inside(timer, waiter)) return timer.key;
    index = timer.extras()->next_member;
  }
  return TimerKey::none;
}

void Group::wait_for_members(CallGuard& call) noexcept {
  while (!call.engine.inert()) {
    const TimerKey key = next_to_wait_for(call.thread());
    if (key == TimerKey::none) return;
    wait_for_end(call, key);
  }
}

}  // namespace belfry::detail
