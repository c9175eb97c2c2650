#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "dispatch/dispatcher.hpp"
#include "dispatch/lead.hpp"
#include "dispatch/worker_pool.hpp"
#include "engine/engine.hpp"
#include "ordering/agenda.hpp"
#include "os/poller.hpp"

namespace belfry::detail {

/// The loop of a TimerService's timer thread: collect what is due, hand it out, sleep.
///
/// Waking takes tens of microseconds, twice over with a pool. So before a long sleep it plans to
/// wake a learned lead ahead of the deadline, and the thread that will run the callback waits out
/// what is left.
class TimerThread {
 public:
  /// `pool` is the dispatcher, if that is a pool.
  TimerThread(Engine& engine, std::shared_ptr<os::Poller> poller, Dispatcher& dispatcher,
              WorkerPool* pool);

  /// Returns after a stop, when all that it spares has been handed out.
  void run() noexcept;

  /// Allows waking ahead of time, which on a single CPU would only keep other threads waiting.
  void allow_spinning() noexcept { may_spin_.store(true, std::memory_order_relaxed); }

 private:
  void rest(Dispatcher::Backlog backlog, StopGate::Phase phase) noexcept;
  [[nodiscard]] bool anticipate(Instant now) noexcept;
  [[nodiscard]] PerClock<Instant> choose_alarms(Dispatcher::Backlog backlog, Instant now) noexcept;
  [[nodiscard]] bool comes_first(DueRun run, const PerClock<Instant>& alarms) const noexcept;
  void sleep_until(PerClock<Instant> alarms) noexcept;
  Lead& lead_for(Wake wake) noexcept { return wake.precise() ? precise_lead_ : thrifty_lead_; }
  [[nodiscard]] Instant now() const noexcept { return engine_.clocks().now(ClockKind::steady); }

  Engine& engine_;
  std::shared_ptr<os::Poller> poller_;
  Dispatcher& dispatcher_;
  WorkerPool* pool_;
  Agenda agenda_;

  std::atomic<bool> may_spin_{false};  // relaxed: it is only advice
  Lead thrifty_lead_{Lead::thrifty};
  Lead precise_lead_{Lead::precise};
  Wake anticipated_ = Wake::none();  // what the last sleep was cut short for
  std::optional<DueRun> lent_;
};

}  // namespace belfry::detail
