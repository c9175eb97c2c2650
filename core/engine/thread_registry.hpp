#pragma once

// The threads that call one scheduler, and the rule for when its engine may be freed.
//
// The engine is freed when its scheduler is gone and nothing refers to it. Every call has a
// reference, and so does every handle, Task and driver. One shared reference count would be a cache
// line that all producers write. So each thread counts, in its own thread state, the references
// that it has taken and those that it has released, and nobody adds them up while the scheduler
// lives.
//
// The scheduler's destructor sets `must_check_references` in every thread state, and then adds them
// up. A thread that releases a reference reads that flag afterwards, and adds them up too if it is
// set. The one that gets zero frees the engine. Each side writes and then reads, so both need a
// fence. The destructor pays for both with seam::fence_all_threads, and a call needs none. The sum
// is kept from then on, so a thread adds only its own change to it, and visits the other thread
// states only if that leaves none.
//
// A thread that exits adds its counts to the totals and frees its thread state. So whatever visits
// the thread states costs as much as there are threads now, however many there have been.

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

  /// The engine is referenced already, and the release of that reference publishes this one.
  void take_reference() noexcept { seam::increment(references_taken); }
  /// Releases all that was done under the reference to the thread that frees the engine.
  void release_reference() noexcept { seam::increment(references_released); }
  /// A call ends its use of the thread state with this. It may free the engine.
  inline void leave() noexcept;
  inline void count_run(Duration late) noexcept;
  [[nodiscard]] LocalQueue::Permit* permit() noexcept {
    return is_fallback ? nullptr : &sender.permit;
  }

  seam::Atomic<std::uint64_t> references_taken{0};
  seam::Atomic<std::uint64_t> references_released{0};
  seam::Atomic<bool> must_check_references{false};  // the scheduler is gone, or `is_fallback`
  bool is_fallback = false;                         // see ThreadRegistry::take_fallback
  ThreadId thread = ThreadId::none;
  Caches caches;
  Sender sender;
  Counters counters;
  RecentTime recent_time;                    // for the starts of runs
  std::atomic<Lateness*> lateness{nullptr};  // made by its first run, and released to stats()

  /// The timer that this thread last began to run or, in a stop, to cancel. It is only a hint.
  SlotIndex latest_timer = SlotIndex::none;
  /// Whether this is one of a TimerService's own threads, and if so, its run in progress.
  bool own_thread = false;
  SingleWriterAtomic<TimerKey> running;
  SingleWriterAtomic<Instant> running_since;

  /// Where `counters.added` began: see ThreadRegistry::register_thread.
  std::uint64_t added_before = 0;
  /// How many of this thread's takes and releases are in the registry's sum. Its lock guards them.
  std::uint64_t takes_summed = 0;
  std::uint64_t releases_summed = 0;
  ThreadState* next = nullptr;
  ThreadState* previous = nullptr;
  ThreadRegistry& registry;
};

/// The engine and each registered thread own the registry together. So a thread can still look at
/// its state after it has released its last reference to the engine.
class ThreadRegistry : public std::enable_shared_from_this<ThreadRegistry> {
 public:
  explicit ThreadRegistry(Engine& engine);

  /// Gives a thread a state of its own until it exits. Throws std::bad_alloc.
  [[nodiscard]] ThreadState& register_thread();
  /// The thread state must not be used afterwards.
  void unregister_thread(ThreadState& thread_state) noexcept;

  /// Lends the fallback thread state to a thread that has no memory for its own. One thread at a
  /// time has it, and gives it back with ThreadState::leave. Meanwhile it counts as a reference.
  [[nodiscard]] ThreadState& take_fallback() noexcept;

  /// The scheduler's destructor calls this. The last reference to go then frees the engine.
  void close() noexcept;
  [[gnu::cold, gnu::noinline]] void leave_and_check_references(ThreadState& thread_state) noexcept;
  /// Whether the engine has been freed. Relaxed: it only lets a thread drop its thread state.
  [[nodiscard]] bool obsolete() const noexcept { return obsolete_.load(std::memory_order_relaxed); }

  [[gnu::cold, gnu::noinline]] void count_first_run(ThreadState& thread_state,
                                                    Duration lateness) noexcept;

  /// Visits each thread state. No thread can exit meanwhile, so `visit` must be quick.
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
  /// an engine that only handles refer to is `retired`: it lets go of its error hook and its unused
  /// memory.
  enum class Stage : std::uint8_t { open, closed, retiring, retired };

  const Library library_;
  ConcurrentList<ThreadState> thread_states_;
  ThreadState& fallback_;
  /// Taking the fallback acquires this, and giving it back releases it.
  seam::Atomic<bool> fallback_in_use_{false};
  std::atomic<bool> obsolete_{false};
  /// The highest count of adds that a thread has left behind. Relaxed: it matters only to a thread
  /// that starts after that exit.
  std::atomic<std::uint64_t> latest_add_{0};

  seam::Atomic<Stage> stage_{Stage::open};  // changes only under the lock
  /// Guards the members below, and the removal of thread states.
  mutable SharedSpinLock lock_;
  Engine* engine_;
  /// The references taken less those released, as far as they are summed. It may be negative.
  std::int64_t references_ = 0;
  /// The counts of threads that have exited, and the lateness of runs on threads that had no memory
  /// for a histogram of their own.
  std::unique_ptr<Stats> totals_;
};

inline void ThreadState::count_run(Duration late) noexcept {
  counters.runs.add();
  Lateness* const own = lateness.load(std::memory_order_relaxed);
  if (own == nullptr) [[unlikely]]
    return registry.count_first_run(*this, late);
  own->count(late);
}

// The release of a reference must come before the read of the flag. Only the compiler is restrained
// here, and the read is relaxed, as `close` fences for both sides: see the top of this file.
inline void ThreadState::leave() noexcept {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (must_check_references.load(std::memory_order_relaxed)) [[unlikely]]
    registry.leave_and_check_references(*this);
}

}  // namespace belfry::detail
