#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "dispatch/polling.hpp"
#include "dispatch/run_queues.hpp"
#include "engine/engine.hpp"
#include "os/seam.hpp"
#include "timer_queue/timer_queue.hpp"

namespace belfry::detail {

class EarlyWake;

/// Dispatches due runs to workers, and lets idle ones sleep. Its owner supplies the threads.
///
/// No worker may sleep through a run. So a worker counts itself a sleeper and then looks for work
/// once more, and the timer thread publishes work and then reads that count. Both are sequentially
/// consistent, so one sees the other.
///
/// One worker at a time may poll first. It is sure to look for work after it has cleared its flag,
/// so while that is set, one run needs no wake-up.
class WorkerPool {
 public:
  /// Runs of one priority that workers can take before the timer thread must refill.
  static constexpr std::size_t default_queue_capacity = 2048;

  explicit WorkerPool(Engine& engine, std::size_t queue_capacity = default_queue_capacity)
      : engine_(engine), queues_(queue_capacity) {}

  // ---- The timer thread ----

  /// Queues the first due run. With no room it goes to the backlog, and a worker wakes the timer
  /// thread when there is some.
  void enqueue(TimerQueue& timer_queue, TimerQueue::Candidate& timer) noexcept {
    const Priority priority = timer.traits.priority();
    if (timer_queue.has_backlog(priority) || !queues_.has_room(priority)) {
      timer_queue.add_to_backlog(timer);
    } else if (timer_queue.expire(timer)) {
      queues_.push(priority, timer.ready_run());
    }
  }
  /// Queues up to a batch of runs from the backlog, as far as there is room.
  Progress refill(TimerQueue& timer_queue, Priority priority) noexcept {
    return timer_queue.has_backlog(priority) ? refill_batch(timer_queue, priority) : Progress::done;
  }

  /// Makes the queued runs visible to workers. While more of this priority is `behind`, they leave
  /// the lower ones alone, and the caller must publish again soon.
  void publish(const TimerQueue& timer_queue, Priority priority, bool behind) noexcept;
  /// Makes any wake-up that was put off. Call this before user code, which may take any time.
  void wake_if_deferred() noexcept {
    if (deferred_wakeups_ != 0) wake_sleepers();
  }

  /// Whether workers are waiting for a refill, or for the news that none will come. The timer
  /// thread asks after it has published its wake-up times, as a worker can wake it only after that.
  [[nodiscard]] bool needs_attention(const TimerQueue& timer_queue) noexcept;

  /// Whether a worker sleeps, with no run waiting for it.
  [[nodiscard]] bool has_idle_worker() const noexcept;

  /// Whether a worker was woken for a run a while ago, and none has taken one since. The kernel may
  /// have queued it behind the timer thread, which should then leave its CPU for a moment. That nap
  /// saves about a twentieth of the CPU time of firing a million timers.
  [[nodiscard]] bool starved() noexcept;

  void wake(std::uint64_t workers) noexcept;
  /// Workers return once the queues are empty.
  void close() noexcept;

  // ---- Any thread ----

  [[nodiscard]] const RunQueues& queues() const noexcept { return queues_; }

  [[nodiscard]] Polling& polling() noexcept { return polling_; }

  // ---- A worker ----

  void work(EarlyWake& early_wake) noexcept;

 private:
  /// Workers finish a batch sooner than the timer thread finds the next. Waking them for each would
  /// cost more than its runs do, so in the middle of a burst they may wait for this many batches.
  /// Putting off these wake-ups saves about a twelfth of the CPU time of firing a million timers,
  /// and about a third of the sleeps.
  static constexpr unsigned most_deferred_wakeups = seam::tiny_budgets ? 1 : 3;

  /// This is longer than waking usually takes, and far shorter than the kernel's time slice.
  static constexpr std::chrono::microseconds longest_wake{150};

  void wake_sleepers() noexcept;
  Progress refill_batch(TimerQueue& timer_queue, Priority priority) noexcept;
  void poll() noexcept;
  void sleep(std::uint32_t wakes_seen) noexcept;
  void prefetch_behind(const RunQueues::Popped& popped) noexcept;
  ReadyRun next_run(EarlyWake& early_wake) noexcept;
  void work_from(ReadyRun first, EarlyWake& early_wake) noexcept;

  Engine& engine_;
  RunQueues queues_;
  unsigned deferred_wakeups_ = 0;  // the timer thread's: batches that workers were not woken for
  Instant woken_at_ = never;       // the same: the first wake-up that no worker has answered
  std::uint64_t taken_by_then_ = 0;

  alignas(cache_line) seam::Atomic<std::uint32_t> sleepers_{0};
  seam::Atomic<std::uint32_t> wake_count_{0};  // what sleepers wait on
  seam::Atomic<bool> closed_{false};
  seam::Atomic<bool> one_is_polling_{false};
  alignas(cache_line) Polling polling_;
};

}  // namespace belfry::detail
