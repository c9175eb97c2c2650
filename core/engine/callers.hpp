#pragma once

#include <atomic>
#include <belfry/stats.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "commands/command_queue.hpp"
#include "commands/growing_list.hpp"
#include "engine/counters.hpp"
#include "engine/frame.hpp"
#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/slot_table.hpp"

namespace belfry::detail {

/// All that one thread writes, besides slots, when it calls one scheduler. The record passes to
/// another thread after this one exits.
struct alignas(cache_line) Caller {
  /// How many calls the thread is inside. The engine is not freed until every thread's is zero.
  /// Entering is relaxed: whoever may free the engine has acquired a later step of that same call.
  /// Leaving releases the whole call to Callers::wait_until_out.
  seam::Atomic<std::uint32_t> depth{0};
  bool must_free_engine = false;  // the last reference was dropped inside this thread's own call
  SlotCache slots;
  CommandQueue::Lane* lane = nullptr;  // none for a guest
  std::uint64_t sequence = 0;
  std::uint64_t ordinal = 0;  // which thread this is, for the jitter's seed
  Counters counters;

  seam::Atomic<bool> taken{true};  // hands the record over: released at exit, acquired to enrol
  Caller* next = nullptr;
};

/// Finds the calling thread's record, and takes it back when the thread exits.
class Callers {
 public:
  Callers(SlotTable& slots, CommandQueue& commands);

  /// Lets an exiting thread keep `owner`, which holds this object, alive while it hands back.
  void set_owner(const std::shared_ptr<void>& owner) noexcept {
    self_ = std::shared_ptr<Callers>(owner, this);
  }

  [[nodiscard]] Serial serial() const noexcept { return serial_; }

  /// This thread's record, made on its first call. Null if there is no memory for one.
  [[nodiscard]] Caller* mine() noexcept {
    const Thread& thread = seam::per_thread<Thread>();
    return thread.recent_serial == serial_ ? thread.recent : find_or_enrol();
  }

  /// This thread's record, if it has one.
  [[nodiscard]] Caller* find() const noexcept;

  /// Takes over the slots and counts of a temporary record, which a thread with none has used.
  void absorb(Caller& guest) noexcept;

  /// Returns when no thread is inside a call. Nobody may start a new one.
  void wait_until_out() const noexcept;

  [[nodiscard]] Stats stats() const noexcept;
  [[nodiscard]] std::size_t live_timers() const noexcept;

  /// Hands back all of this thread's records. It runs when the thread exits.
  static void leave_all() noexcept;

 private:
  struct Membership;
  struct Thread {
    Serial recent_serial;
    Caller* recent;
    Membership* memberships;
  };

  Caller* find_or_enrol() noexcept;
  Caller& enrol();
  Caller& take_record();

  Serial serial_;
  SlotTable& slots_;
  CommandQueue& commands_;
  std::weak_ptr<Callers> self_;
  GrowingList<Caller> records_;
  std::atomic<std::uint64_t> enrolled_{0};

  mutable std::mutex guests_mutex_;  // taken only by guests, and by readers of statistics
  Stats guests_;
};

}  // namespace belfry::detail
