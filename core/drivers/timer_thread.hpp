#pragma once

#include <atomic>
#include <belfry/task.hpp>
#include <cstdint>
#include <functional>
#include <memory>

#include "dispatch/dispatcher.hpp"
#include "dispatch/early_wake.hpp"
#include "dispatch/polling.hpp"
#include "dispatch/worker_pool.hpp"
#include "engine/counters.hpp"
#include "engine/engine.hpp"
#include "operations/correction.hpp"
#include "os/poller.hpp"
#include "os/seam.hpp"
#include "timer_queue/command_reader.hpp"
#include "timer_queue/timer_queue.hpp"

namespace belfry::detail {

/// The loop of a TimerService's timer thread. In each iteration it dispatches what is due, reads
/// commands, and sleeps. It does one batch of each job, and starts a new iteration if that job has
/// more, so that no job delays a due run for long.
class TimerThread final : public Driver {
 public:
  /// It has a pool, an executor or neither.
  TimerThread(Engine& engine, WorkerPool* pool, std::function<void(Task)> executor = nullptr);

  /// Returns after a stop, once all the runs that the stop spares have been dispatched.
  void run() noexcept;

  /// Lets it and its workers wake early, and poll before they sleep.
  void allow_spinning() noexcept;

  [[nodiscard]] EarlyWake& early_wake() noexcept { return early_wake_; }

  bool catch_up() noexcept override;
  bool show_overdue(const std::function<bool(ReadyRun)>& accept) noexcept override;

 private:
  [[nodiscard]] Progress dispatch_due(const PerClock<Instant>& now) noexcept;
  [[nodiscard]] Progress read_commands() noexcept;
  [[nodiscard]] bool poll_for_work() noexcept;
  void sleep() noexcept;
  void wait(Instant start, Instant wakeup_time) noexcept;
  void dispatch_spared_runs() noexcept;
  [[nodiscard]] Instant now() const noexcept { return engine_.clocks.now(ClockKind::steady); }

  Engine& engine_;
  const std::shared_ptr<os::Poller> poller_ = std::make_shared<os::Poller>();
  WorkerPool* pool_;
  TimerQueue timer_queue_;
  CommandReader reader_;
  Dispatcher dispatcher_;
  EarlyWake early_wake_;
  Polling polling_;
  Correction correction_;
  SingleWriterAtomic<std::uint64_t> iterations_;
  std::atomic<const ThisThread*> thread_{nullptr};  // relaxed: only that thread cares
  SingleWriterAtomic<Instant> last_idle_at_;        // when it last woke, or had nothing to do
};

}  // namespace belfry::detail
