#pragma once

#include <atomic>
#include <belfry/task.hpp>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>

#include "dispatch/dispatcher.hpp"
#include "dispatch/early_wake.hpp"
#include "dispatch/polling.hpp"
#include "dispatch/worker_pool.hpp"
#include "engine/counters.hpp"
#include "engine/engine.hpp"
#include "ordering/agenda.hpp"
#include "ordering/intake.hpp"
#include "os/poller.hpp"
#include "os/seam.hpp"
#include "timer/correction.hpp"

namespace belfry::detail {

/// How another thread waits for the timer thread to deal with all the commands sent so far.
class CatchUp {
 public:
  /// False if the timer thread has not been round for a second, as when it is stuck in a callback.
  /// The request releases the commands to the cycle that meets it, and the answer its work.
  [[nodiscard]] bool request(Engine& engine) noexcept {
    const std::uint64_t mine = requests_.fetch_add(1, std::memory_order_acq_rel) + 1;
    std::uint64_t rounds = rounds_.get();
    Instant last_progress = engine.clocks.now(ClockKind::steady);
    while (met_.load(std::memory_order_acquire) < mine) {
      engine.doorbell.wake_now();
      seam::back_off();
      const Instant now = engine.clocks.now(ClockKind::steady);
      if (rounds != rounds_.get()) rounds = rounds_.get(), last_progress = now;
      if (now - last_progress > patience) return false;
    }
    return true;
  }

  // ---- The timer thread ----

  void count_round() noexcept { rounds_.add(); }
  void begin_cycle() noexcept { in_hand_ = requests_.load(std::memory_order_acquire); }
  /// Whether the cycle that has just ended meets a request.
  [[nodiscard]] bool is_awaited() const noexcept {
    return in_hand_ > met_.load(std::memory_order_relaxed);
  }
  void answer() noexcept { met_.store(in_hand_, std::memory_order_release); }
  void answer_all() noexcept {
    met_.store(std::numeric_limits<std::uint64_t>::max(), std::memory_order_release);
  }

 private:
  static constexpr std::chrono::seconds patience{1};

  seam::Atomic<std::uint64_t> requests_{0};
  seam::Atomic<std::uint64_t> met_{0};
  std::uint64_t in_hand_ = 0;
  Tally<std::uint64_t> rounds_;
};

/// The loop of a TimerService's timer thread. In each *round* it hands out what is due, files
/// commands, and sleeps. It does one slice of each job, and starts the round again if that job has
/// more.
class TimerThread final : public Driver {
 public:
  /// It has a pool, an executor or neither.
  TimerThread(Engine& engine, WorkerPool* pool, std::function<void(Task)> executor = nullptr);

  /// Returns after a stop, when all that it spares has been handed out.
  void run() noexcept;

  /// Lets it and its workers wake early, and poll before they sleep.
  void allow_spinning() noexcept;

  [[nodiscard]] EarlyWake& early_wake() noexcept { return early_wake_; }

  bool catch_up() noexcept override;
  bool show_overdue(const std::function<bool(Claim)>& accept) noexcept override;

 private:
  [[nodiscard]] Progress hand_out_due(const PerClock<Instant>& now) noexcept;
  [[nodiscard]] Progress file_commands() noexcept;
  [[nodiscard]] bool poll_for_work() noexcept;
  void sleep() noexcept;
  void wait(Instant start, Instant alarm) noexcept;
  void hand_out_spared_runs() noexcept;
  [[nodiscard]] Instant now() const noexcept { return engine_.clocks.now(ClockKind::steady); }

  Engine& engine_;
  const std::shared_ptr<os::Poller> poller_ = std::make_shared<os::Poller>();
  WorkerPool* pool_;
  Agenda agenda_;
  Intake intake_;
  Dispatcher dispatcher_;
  EarlyWake early_wake_;
  Polling polling_;
  Correction correction_;
  CatchUp catch_up_;
  std::atomic<const ThisThread*> thread_{nullptr};  // relaxed: only that thread cares
  Tally<Instant> rested_at_;                        // when it last woke, or had nothing to do
};

}  // namespace belfry::detail
