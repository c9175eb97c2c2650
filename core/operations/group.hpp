#pragma once

// A TimerGroup's members form a list through their side blocks, which a lock guards.
//
// A timer joins and is published under the lock, so a close either finds it live or makes the join
// fail. It leaves when all else of it is gone, so a wait can find it for as long as there is
// anything to wait for.
//
// The timer thread ends timers too, and must not wait for a producer that is frozen with the lock.
// So nobody waits in order to leave. A member that finds the lock taken pushes its side block on a
// stack, and a later holder of the lock unlinks it.

#include <atomic>
#include <belfry/detail/engine_ref.hpp>
#include <cstddef>
#include <mutex>

#include "engine/engine_guard.hpp"
#include "memory/lists.hpp"
#include "os/spin_lock.hpp"

namespace belfry::detail {

/// The TimerGroup, its schedules and its members own this together.
class Group {
 public:
  explicit Group(Engine& engine) noexcept : engine_(engine) {}
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  /// The read is relaxed, since it is only a hint unless it is made under the lock, as `join` does.
  [[nodiscard]] bool seems_closed() const noexcept {
    return closed_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::size_t size() noexcept;

  /// Calls `publish()` under the lock, unless the group is closed.
  template <class Publish>
  [[nodiscard]] bool join(EngineGuard& guard, Extras& joiner, const Publish& publish) noexcept {
    const std::lock_guard lock(lock_);
    if (seems_closed()) return false;
    unlink_leavers(guard);
    joiner.next_member = first_;
    if (first_ != BlockIndex::none) member(first_).previous_member = joiner.index;
    first_ = joiner.index;
    first_uncancelled_ = joiner.index;
    publish();
    return true;
  }

  /// Removes a member. Returns false if the group has kept the side block, to give it back later.
  [[nodiscard]] bool leave(Extras& leaver) noexcept;

  enum class Wait : bool { no, yes };
  /// Cancels each member, and counts those that said `cancelled`.
  std::size_t close(Wait wait) noexcept;

 private:
  /// If each member's destructor closes the group, the closes must not nest once for each. Beyond
  /// this depth on a thread, one leaves the work to those around it.
  static constexpr unsigned deepest_close = 16;

  /// A close in progress, on its caller's stack.
  struct Closer {
    ThreadId thread;
    Closer* next = nullptr;
  };

  [[nodiscard]] Extras& member(BlockIndex index) const noexcept {
    return engine_->storage.blocks[index].extras();
  }
  void unlink(const Extras& leaver) noexcept;
  void unlink_leavers(EngineGuard& guard) noexcept;
  [[nodiscard]] bool enter_close(Closer& closer) noexcept;
  void leave_close(const Closer& closer) noexcept;
  [[nodiscard]] TimerKey next_to_cancel(TimerKey done) noexcept;
  [[nodiscard]] TimerKey next_to_wait_for(EngineGuard& guard) noexcept;

  const EngineRef engine_;
  SpinLock lock_;
  std::atomic<bool> closed_{false};
  BlockIndex first_ = BlockIndex::none;
  BlockIndex first_uncancelled_ = BlockIndex::none;  // how far a close has got
  Closer* closers_ = nullptr;
  IndexStack leavers_;
};

}  // namespace belfry::detail
