#pragma once

#include <atomic>
#include <belfry/stats.hpp>
#include <cstddef>
#include <cstdint>

#include "commands/command_queue.hpp"
#include "commands/growing_list.hpp"
#include "engine/counters.hpp"
#include "engine/this_thread.hpp"
#include "os/memory.hpp"
#include "os/seam.hpp"
#include "os/spin_lock.hpp"
#include "slots/storage.hpp"

namespace belfry::detail {

/// One thread's count of Shares. It counts as one user of the engine while it is above zero, and
/// stays above zero until the scheduler is gone, so a Share touches no line but this.
struct alignas(cache_line) ShareCount {
  seam::Atomic<std::size_t> count{1};
  Engine* engine = nullptr;
};

/// All that one thread writes, besides slots, when it calls one scheduler. The record passes to
/// another thread after this one exits.
struct alignas(cache_line) Caller {
  ~Caller() { delete lateness.load(std::memory_order_relaxed); }

  /// How many calls the thread is inside, not counting those that are running user code. The engine
  /// is not shut down until every thread's is zero. Entering is relaxed: whoever may shut it down
  /// has acquired a later step of that same call. Leaving releases the whole call to that thread.
  seam::Atomic<std::uint32_t> depth{0};
  ThreadId thread = ThreadId::none;
  bool spare = false;  // see Callers::enrol_or_lend
  Caches caches;
  std::uint64_t sequence = 0;
  PerPriority<CommandQueue::Lane*> lanes{};
  Counters counters;
  std::atomic<Lateness*> lateness{nullptr};  // made by its first run, and released to stats()

  /// Whether this is one of a TimerService's own threads, and if so, its run in progress.
  bool own_thread = false;
  Tally<TimerKey> running;
  Tally<Instant> running_since;
  /// The thread, while it is sweeping for a stop.
  Tally<ThreadId> stopping;

  seam::Atomic<bool> taken{false};  // hands the record over: released at exit, acquired to take it
  Caller* next = nullptr;
  ShareCount shares;
};

/// The records of the threads that call one scheduler.
class Callers {
 public:
  explicit Callers(Engine& engine);

  /// Gives this thread a record for life. Without memory, or once the scheduler is gone, it lends
  /// the spare, which one thread at a time may have for one call.
  [[nodiscard]] Caller& enrol_or_lend(ThisThread& thread) noexcept;

  static void hand_back(Engine& engine, Caller& record) noexcept;

  void count_run(Caller& caller, Duration lateness) noexcept {
    caller.counters.runs.add();
    Lateness* const own = caller.lateness.load(std::memory_order_relaxed);
    own != nullptr ? own->count(lateness) : count_first_run(caller, lateness);
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Caller* record = records_.first(); record != nullptr; record = record->next)
      visit(*record);
  }

  [[nodiscard]] Stats stats() const noexcept;
  [[nodiscard]] std::size_t live_timers() const noexcept;

 private:
  Caller& add_record();
  Caller* enrol(ThisThread& thread);
  void count_first_run(Caller& caller, Duration lateness) noexcept;

  Engine& engine_;
  GrowingList<Caller> records_;
  Caller& spare_;
  SpinLock shared_lateness_lock_;
  Lateness shared_lateness_;  // for runs on a thread that has no memory for its own
};

}  // namespace belfry::detail
