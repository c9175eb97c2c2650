#pragma once

#include <atomic>
#include <belfry/task.hpp>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "dispatch/dispatcher.hpp"
#include "dispatch/lead.hpp"
#include "dispatch/worker_pool.hpp"
#include "drivers/catch_up.hpp"
#include "engine/correction.hpp"
#include "engine/engine.hpp"
#include "ordering/agenda.hpp"
#include "os/poller.hpp"

namespace belfry::detail {

/// The loop of a TimerService's timer thread. A round goes through the priorities, most urgent
/// first, and does a slice of each job: drain, collect, hand out, prepare. When a round leaves
/// nothing undone, the thread sleeps.
///
/// Waking takes tens of microseconds, twice over with a pool. So before a long sleep it plans to
/// wake a learned lead ahead of the deadline, and the thread that will run the callback waits out
/// what is left.
class TimerThread final : public Driver {
 public:
  /// It has a pool, an executor or neither.
  TimerThread(Engine& engine, std::shared_ptr<os::Poller> poller, WorkerPool* pool,
              std::function<void(Task)> executor = nullptr);

  /// Returns after a stop, when all that it spares has been handed out.
  void run() noexcept;

  /// Allows waking ahead of time, which on a single CPU would only keep other threads waiting.
  void allow_spinning() noexcept { may_spin_.store(true, std::memory_order_relaxed); }

  bool catch_up() noexcept override;
  [[nodiscard]] bool just_rested(Instant now) const noexcept override {
    return now - rested_at_.get() < std::chrono::milliseconds{1};
  }
  [[nodiscard]] bool offer_queued(
      const std::function<bool(DueRun)>& accept) const noexcept override {
    return pool_ == nullptr || pool_->queues().offer_oldest(accept);
  }

 private:
  enum class Next : std::uint8_t { go_round, rest, retry_soon };

  void serve_until_stopped() noexcept;
  [[nodiscard]] Next round() noexcept;
  [[nodiscard]] bool work_on_catching_up(const Reading& reading) noexcept;
  void begin_last_runs() noexcept;
  [[nodiscard]] bool holds_runs_back() const noexcept;
  void rest(StopGate::Phase phase) noexcept;
  [[nodiscard]] bool anticipate(Instant now) noexcept;
  [[nodiscard]] PerClock<Instant> choose_alarms(Instant now) noexcept;
  [[nodiscard]] bool may_drain(Priority priority) const noexcept;
  [[nodiscard]] PerClock<Instant> on_each_clock(Instant time) const noexcept;
  [[nodiscard]] bool comes_first(const PerClock<Instant>& deadline,
                                 const PerClock<Instant>& alarms) noexcept;
  void sleep_until(PerClock<Instant> alarms) noexcept;
  Lead& lead_for(Wake wake) noexcept { return wake.precise() ? precise_lead_ : thrifty_lead_; }
  [[nodiscard]] Instant now() const noexcept { return engine_.clocks.now(ClockKind::steady); }

  Engine& engine_;
  std::shared_ptr<os::Poller> poller_;
  WorkerPool* pool_;
  Agenda agenda_;
  Dispatcher dispatcher_;
  Correction correction_;
  CatchUp catch_up_;
  std::atomic<const ThisThread*> thread_{nullptr};  // relaxed: only that thread cares
  Tally<Instant> rested_at_;
  Instant nap_end_ = epoch;  // for coarse timers

  std::atomic<bool> may_spin_{false};  // relaxed: it is only advice
  Lead thrifty_lead_{Lead::thrifty};
  Lead precise_lead_{Lead::precise};
  Wake anticipated_ = Wake::none();  // what the last sleep was cut short for
  bool woke_to_lend_ = false;
  std::optional<DueRun> lent_;
  Priority lent_priority_{};
};

}  // namespace belfry::detail
