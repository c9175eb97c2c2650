#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "dispatch/dispatcher.hpp"
#include "dispatch/lead.hpp"
#include "dispatch/ready_rings.hpp"
#include "engine/engine.hpp"
#include "os/seam.hpp"

namespace belfry::detail {

/// Hands due runs to workers, and lets idle ones sleep. Its owner supplies the threads.
///
/// A worker counts itself a sleeper and then looks for work once more; the timer thread publishes
/// work and then reads that count. Both are sequentially consistent, so one sees the other.
class WorkerPool final : public Dispatcher {
 public:
  /// Runs of one priority that workers can take before the timer thread must refill.
  static constexpr std::size_t default_ring_capacity = 2048;

  explicit WorkerPool(Engine& engine, std::size_t ring_capacity = default_ring_capacity)
      : engine_(engine), rings_(ring_capacity) {}

  // ---- The timer thread ----

  Backlog dispatch(Agenda& agenda) noexcept override;

  /// Whether a worker sleeps, with no run waiting for it.
  [[nodiscard]] bool has_idle_worker() const noexcept;

  /// Gives a worker a run ahead of its time, just before the timer thread sleeps. The worker waits
  /// out the rest, and reports to `lead` how early it came. It gives up if the timer thread is
  /// disturbed, since something may have to run first; the agenda then recalls the run.
  void offer(DueRun run, Lead& lead) noexcept;

  /// Workers return once the rings are empty.
  void close() noexcept;

  // ---- A worker ----

  void work() noexcept;

 private:
  std::optional<DueRun> next_run() noexcept;
  std::optional<DueRun> await_offer() noexcept;
  void wake(std::uint64_t workers) noexcept;

  Engine& engine_;
  ReadyRings rings_;

  alignas(cache_line) seam::Atomic<std::uint32_t> sleepers_{0};
  seam::Atomic<std::uint32_t> news_{0};  // what sleepers wait on
  seam::Atomic<bool> closed_{false};

  // The key is written last, and releases the others.
  seam::Atomic<TimerKey> offered_key_{TimerKey::none};
  seam::Atomic<Instant> offered_deadline_{epoch};
  seam::Atomic<Lead*> offered_lead_{nullptr};
};

}  // namespace belfry::detail
