#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "dispatch/lead.hpp"
#include "dispatch/run_queues.hpp"
#include "engine/engine.hpp"
#include "ordering/agenda.hpp"
#include "os/seam.hpp"

namespace belfry::detail {

/// Hands due runs to workers, and lets idle ones sleep. Its owner supplies the threads.
///
/// A worker counts itself a sleeper and then looks for work once more; the timer thread publishes
/// work and then reads that count. Both are sequentially consistent, so one sees the other.
class WorkerPool {
 public:
  /// Runs of one priority that workers can take before the timer thread must refill.
  static constexpr std::size_t default_queue_capacity = 2048;

  explicit WorkerPool(Engine& engine, std::size_t queue_capacity = default_queue_capacity)
      : engine_(engine), queues_(queue_capacity) {}

  // ---- The timer thread ----

  /// Queues the run or, with no room, holds it back; a worker then rings when there is some.
  void take_first_due(Agenda& agenda, Priority priority) noexcept {
    if (agenda.has_held_back(priority) || !queues_.has_room(priority)) {
      return agenda.hold_back_first_due(priority);
    }
    queues_.push(priority, agenda.first_due(priority).run);
    agenda.pop_due(priority);
  }

  [[nodiscard]] bool can_refill(const Agenda& agenda, Priority priority) noexcept {
    return agenda.has_held_back(priority) && queues_.has_room(priority);
  }
  /// Queues up to a slice of the runs that were held back. False if there is room for more of them.
  bool refill(Agenda& agenda, Priority priority) noexcept;

  /// Lets the workers at what has been queued. `soon` is for a caller that will publish again
  /// before it sleeps or runs user code.
  enum class Waking : bool { now, soon };
  void publish(const Agenda& agenda, Waking waking = Waking::now) noexcept;

  /// Whether a worker sleeps, with no run waiting for it.
  [[nodiscard]] bool has_idle_worker() const noexcept;

  /// Whether a worker was woken for a run a while ago, and none has taken one since. The kernel may
  /// have queued it behind the timer thread, which should then leave its CPU for a moment.
  [[nodiscard]] bool starved() noexcept;

  /// Gives a worker a run ahead of its time, just before the timer thread sleeps. The worker waits
  /// out the rest, and reports to `lead` how early it came. It gives up if the timer thread is
  /// disturbed, since something may have to run first; the agenda then recalls the run.
  void offer(DueRun run, Lead& lead) noexcept;

  /// Workers return once the queues are empty.
  void close() noexcept;

  // ---- Any thread ----

  [[nodiscard]] const RunQueues& queues() const noexcept { return queues_; }

  // ---- A worker ----

  void work() noexcept;

 private:
  /// A round publishes once for each priority that it reaches, so this is about four rounds.
  static constexpr unsigned most_put_off = seam::tiny_budgets ? 4 : 12;

  /// Longer than waking usually takes, and far shorter than a time slice.
  static constexpr std::chrono::microseconds longest_wake{150};

  std::optional<DueRun> next_run() noexcept;
  std::optional<DueRun> await_offer() noexcept;
  void wake(std::uint64_t workers) noexcept;

  Engine& engine_;
  RunQueues queues_;
  unsigned wake_put_off_ = 0;  // the timer thread's: publishes since workers had news
  Instant woken_at_ = never;   // the same: the first wake-up that no worker has answered
  std::uint64_t taken_by_then_ = 0;

  alignas(cache_line) seam::Atomic<std::uint32_t> sleepers_{0};
  seam::Atomic<std::uint32_t> news_{0};  // what sleepers wait on
  seam::Atomic<bool> closed_{false};

  // The key is written last, and releases the others.
  seam::Atomic<TimerKey> offered_key_{TimerKey::none};
  seam::Atomic<Instant> offered_deadline_{epoch};
  seam::Atomic<Doorbell::Sleep> offered_sleep_{Doorbell::Sleep{}};
  seam::Atomic<Lead*> offered_lead_{nullptr};
};

}  // namespace belfry::detail
