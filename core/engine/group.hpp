#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>

#include "engine/pinned.hpp"
#include "os/spin_lock.hpp"

namespace belfry::detail {

/// A TimerGroup's members, in a list through their Extras. A timer is published and joins under the
/// lock, so a close finds it live or the join fails. It leaves when its lease closes, so a wait can
/// find it for as long as there is anything to wait for; until then something has it pinned.
class alignas(cache_line) Group {
 public:
  /// Handles and schedules own the group through this. It is freed when its members are gone too.
  static std::shared_ptr<Group> make(Engine& engine);

  [[nodiscard]] Serial scheduler() const noexcept { return scheduler_; }
  /// Relaxed: only `join` decides.
  [[nodiscard]] bool seems_closed() const noexcept {
    return closed_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::size_t size() noexcept;

  /// Calls `publish(joined)` under the lock.
  template <class Publish>
  void join(SlotIndex index, Extras& joiner, const Publish& publish) noexcept {
    const std::lock_guard lock(lock_);
    if (!seems_closed()) link(index, joiner);
    publish(joiner.group != nullptr);
  }
  /// Relaxed: it is only counted.
  void count_end() noexcept { ended_.fetch_add(1, std::memory_order_relaxed); }
  void leave(SlotIndex index, Extras& leaver) noexcept;

  enum class Wait : bool { no, yes };
  /// Cancels each member, and counts those that said `cancelled`.
  std::size_t close(CallGuard& call, Wait wait) noexcept;

 private:
  explicit Group(Engine& engine) noexcept
      : engine_(engine), scheduler_(engine.serial), birthplace_(engine.birthplace) {}

  /// If each member's destructor closes the group, the closes must not nest once for each. Beyond
  /// this depth on a thread, one leaves the work to those around it.
  static constexpr unsigned deepest_close = 16;

  /// A close in progress, on its caller's stack.
  struct Closer {
    ThreadId thread;
    Closer* next = nullptr;
  };

  [[nodiscard]] bool enter_close(Closer& closer) noexcept;
  void leave_close(const Closer& closer) noexcept;
  void wait_for_members(CallGuard& call) noexcept;
  static void disown(Group* group) noexcept;
  void link(SlotIndex index, Extras& joiner) noexcept;
  [[nodiscard]] TimerRef member(SlotIndex index) const noexcept;
  [[nodiscard]] TimerKey next_to_cancel(TimerKey done) noexcept;
  [[nodiscard]] TimerKey next_to_wait_for(ThreadId waiter) noexcept;

  Engine& engine_;  // alive while there are members
  const Serial scheduler_;
  const os::Birthplace birthplace_;
  SpinLock lock_;
  std::atomic<bool> closed_{false};
  bool disowned_ = false;
  SlotIndex first_ = SlotIndex::none;
  SlotIndex first_uncancelled_ = SlotIndex::none;  // how far a close has got
  Closer* closers_ = nullptr;
  std::size_t joined_ = 0;
  std::atomic<std::size_t> ended_{0};
};

}  // namespace belfry::detail
