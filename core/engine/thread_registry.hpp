#pragma once

// The threads that call one scheduler, and the rule for when its engine may be freed.
//
// The engine is freed when its scheduler is gone and nothing holds it. Every call holds it, and so
// does every handle, Task and driver. One shared count of holds would be a line that all producers
// write. So each thread counts, in its own record, the holds that it has taken and the holds that
// it has released, and nobody adds them up while the scheduler lives.
//
// The scheduler's destructor sets `must_check_references` in every record, and then adds them up. A
// thread that releases a hold reads that flag afterwards, and adds them up too if it is set. The
// one that gets zero frees the engine. Each side writes and then reads, so both need a fence. The
// destructor pays for both with seam::fence_all_threads, and a call needs none. The sum is kept
// from then on, so a thread adds only its own change to it, and visits the other records only if
// that leaves none.
//
// A thread that exits adds its counts to the totals and frees its record. So whatever visits the
// records costs as much as there are threads now, however many there have been.

#include <atomic>
#include <belfry/stats.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <shared_mutex>

#include "commands/command_queue.hpp"
#include "engine/counters.hpp"
#include "engine/recent_time.hpp"
#include "engine/this_thread.hpp"
#include "memory/lists.hpp"
#include "os/memory.hpp"
#include "os/seam.hpp"
#include "os/spin_lock.hpp"
#include "slot/storage.hpp"

namespace belfry::detail {

class ThreadRegistry;

/// All that one thread writes, besides slots, when it calls one scheduler.
struct alignas(cache_line) ThreadState {
  explicit ThreadState(ThreadRegistry& all) noexcept : registry(all) {}

  /// The engine is held already, and the release of that hold publishes this one.
  void take_reference() noexcept { seam::increment(references_taken); }
  /// Releases all that was done under the hold to the thread that frees the engine.
  void release_reference() noexcept { seam::increment(references_released); }
  /// The last thing that a thread does with its record. It may free the engine.
  inline void leave() noexcept;
  inline void count_run(Duration late) noexcept;
  [[nodiscard]] LocalQueue::Permit* permit() noexcept {
    return is_fallback ? nullptr : &sender.permit;
  }

  seam::Atomic<std::uint64_t> references_taken{0};
  seam::Atomic<std::uint64_t> references_released{0};
  seam::Atomic<bool> must_check_references{false};  // the scheduler is gone, or this is the spare
  bool is_fallback = false;                         // see ThreadRegistry::take_fallback
  ThreadId thread = ThreadId::none;
  Caches caches;
  Sender sender;
  Counters counters;
  RecentTime recent_time;                    // for the starts of runs
  std::atomic<Lateness*> lateness{nullptr};  // made by its first run, and released to stats()

  /// The timer that this thread last began to run or, in a stop, to cancel. It is only a hint.
  SlotIndex latest = SlotIndex::none;
  /// Whether this is one of a TimerService's own threads, and if so, its run in progress.
  bool own_thread = false;
  SingleWriterAtomic<TimerKey> running;
  SingleWriterAtomic<Instant> running_since;

  /// Where `counters.added` began: see ThreadRegistry::register_thread.
  std::uint64_t added_before = 0;
  /// How many of this record's holds are in the sum that Callers keeps, under its lock.
  std::uint64_t takes_summed = 0;
  std::uint64_t releases_summed = 0;
  ThreadState* next = nullptr;
  ThreadState* previous = nullptr;
  ThreadRegistry& registry;
};

/// This registry is owned by the engine and by each thread in it. So a thread can still look at
/// its record after it has released its last hold.
class ThreadRegistry : public std::enable_shared_from_this<ThreadRegistry> {
 public:
  explicit ThreadRegistry(Engine& engine);

  /// Gives a thread a record until it exits. Throws std::bad_alloc.
  [[nodiscard]] ThreadState& register_thread();
  /// The record must not be used afterwards.
  void unregister_thread(ThreadState& thread_state) noexcept;

  /// For a thread that has no memory for a record. One thread at a time has the spare, and gives
  /// it back with ThreadState::leave. Meanwhile the spare counts as a hold.
  [[nodiscard]] ThreadState& take_fallback() noexcept;

  /// By the scheduler's destructor.
  void close() noexcept;
  [[gnu::cold, gnu::noinline]] void leave_and_check_references(ThreadState& thread_state) noexcept;
  /// Whether the engine has been freed. Relaxed: it only lets a thread forget its record.
  [[nodiscard]] bool obsolete() const noexcept { return obsolete_.load(std::memory_order_relaxed); }

  [[gnu::cold, gnu::noinline]] void count_first_run(ThreadState& thread_state,
                                                    Duration lateness) noexcept;

  /// No thread can exit meanwhile, so `visit` must be brief.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const std::shared_lock lock(lock_);
    walk(visit);
  }

  [[nodiscard]] Stats stats() const noexcept;
  [[nodiscard]] std::size_t live_timers() const noexcept;

 private:
  // These need the lock.
  template <class Visit>
  void walk(const Visit& visit) const {
    for (ThreadState* thread_state = thread_states_.first(); thread_state != nullptr;
         thread_state = thread_state->next)
      visit(*thread_state);
  }
  [[nodiscard]] std::size_t count_live_timers() const noexcept;
  void sum_releases(ThreadState& thread_state) noexcept;
  void sum_takes(ThreadState& thread_state) noexcept;
  void sum_all_references() noexcept;
  [[nodiscard]] bool is_referenced() noexcept;
  bool free_if_unreferenced(std::unique_lock<SharedSpinLock> lock) noexcept;

  /// A service that a callback destroys is still `closed` while its threads finish. Once they have,
  /// an engine that only handles hold is `retired`: it lets go of its hook and its spare memory.
  enum class Stage : std::uint8_t { open, closed, retiring, retired };

  const Library library_;
  ConcurrentList<ThreadState> thread_states_;
  ThreadState& fallback_;
  seam::Atomic<bool> fallback_in_use_{
      false};  // released to give the spare back, acquired to take it
  std::atomic<bool> obsolete_{false};
  /// The highest count of adds that a thread has left behind. Relaxed: it matters only to a thread
  /// that starts after that exit.
  std::atomic<std::uint64_t> latest_add_{0};

  seam::Atomic<Stage> stage_{Stage::open};  // changes only under the lock
  /// Guards what follows, and the removal of records.
  mutable SharedSpinLock lock_;
  Engine* engine_;
  /// The holds taken less those released, as far as they are summed. It may be negative.
  std::int64_t references_ = 0;
  /// The counts of the threads that have exited, and the runs of those with no memory for their
  /// own.
  std::unique_ptr<Stats> totals_;
};

inline void ThreadState::count_run(Duration late) noexcept {
  counters.runs.add();
  Lateness* const own = lateness.load(std::memory_order_relaxed);
  if (own == nullptr) [[unlikely]]
    return registry.count_first_run(*this, late);
  own->count(late);
}

// Relaxed, and with only the compiler held back: see the top of this file.
inline void ThreadState::leave() noexcept {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (must_check_references.load(std::memory_order_relaxed)) [[unlikely]]
    registry.leave_and_check_references(*this);
}

}  // namespace belfry::detail
