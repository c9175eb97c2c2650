#pragma once

// Waking takes tens of microseconds, and twice that through a pool. So before a long sleep the
// timer thread plans to wake a learned *lead* ahead of the deadline, and whichever thread will run
// the callback waits out what is left.
//
// Without a pool that is the timer thread, which simply goes round its loop. With a pool, it makes
// the timer Due ahead of its deadline, *offers* it to a worker, and goes back to sleep. The worker
// starts the run at the deadline, unless something may have to run first: the timer thread has been
// woken, or a command with an earlier deadline waits. The timer thread then recalls the offer.

#include <algorithm>
#include <atomic>
#include <chrono>

#include "dispatch/worker_pool.hpp"
#include "os/seam.hpp"
#include "timer_queue/timer_queue.hpp"

namespace belfry::detail {

/// How far ahead of a deadline to wake. It follows a quantile of the time that waking takes: each
/// late arrival raises it and each early one lowers it, and it settles where the two balance. It is
/// relaxed, as a lost update costs only one sample.
class Lead {
 public:
  struct Tuning {
    Duration first, raise, lower, cap;
  };
  /// This is early one time in three, so there is seldom anything to spin for.
  static constexpr Tuning default_tuning{std::chrono::microseconds{15}, Duration{500},
                                         Duration{1000}, std::chrono::microseconds{100}};
  /// This is early nine times in ten.
  static constexpr Tuning precise{std::chrono::microseconds{80}, Duration{4500}, Duration{500},
                                  std::chrono::microseconds{200}};

  explicit Lead(const Tuning& tuning) noexcept : tuning_(tuning), value_(tuning.first) {}

  [[nodiscard]] Duration get() const noexcept { return value_.load(std::memory_order_relaxed); }

  /// `margin` is the time from a thread's arrival to the deadline.
  void observe(Duration margin) noexcept {
    const Duration next = get() + (margin > Duration::zero() ? -tuning_.lower : tuning_.raise);
    value_.store(std::clamp(next, Duration{1}, tuning_.cap), std::memory_order_relaxed);
  }

 private:
  Tuning tuning_;
  std::atomic<Duration> value_;
};

class EarlyWake {
 public:
  EarlyWake(Engine& engine, TimerQueue& timer_queue, WorkerPool* pool) noexcept
      : engine_(engine), timer_queue_(timer_queue), pool_(pool) {}

  /// On a single CPU, spinning would only keep other threads waiting. So it is off until this call.
  void allow() noexcept { allowed_.store(true, std::memory_order_relaxed); }

  // ---- The timer thread, in this order for each sleep ----

  /// Deals with a `wakeup` that is less than a lead away: sets its run aside for a worker, and
  /// updates `wakeup`. Returns false if the timer thread should start another iteration instead of
  /// sleeping.
  [[nodiscard]] bool anticipate(Wakeup& wakeup, Instant now) noexcept;
  /// Makes the offer, if there is one. Returns when to wake on the steady clock, which is
  /// `wakeup_time` or a lead before it.
  [[nodiscard]] Instant begin_sleep(Wakeup wakeup, Instant wakeup_time, Instant now) noexcept;
  void learn(Instant woke) noexcept;
  /// Takes back a run that was set aside and has not started.
  void recall() noexcept;

  // ---- Any thread ----

  /// The offer that no worker has taken yet. It may be stale or torn.
  [[nodiscard]] ReadyRun offer() const noexcept {
    return {offered_key_.load(std::memory_order_acquire),
            offered_deadline_.load(std::memory_order_relaxed)};
  }

  // ---- A worker ----

  /// Takes an offer, waits for its deadline, and returns it if it is still valid then.
  [[nodiscard]] ReadyRun await_offer() noexcept {
    if (offered_key_.load(std::memory_order_seq_cst) == TimerKey::none) return {};
    return take_offer();
  }

 private:
  Lead& lead_for(Wakeup wakeup) noexcept {
    return wakeup.kind() == Wakeup::Kind::precise ? precise_lead_ : default_lead_;
  }
  [[nodiscard]] bool set_aside(Instant time) noexcept;
  [[nodiscard]] bool comes_first(Instant deadline) noexcept;
  [[nodiscard]] ReadyRun take_offer() noexcept;

  Engine& engine_;
  TimerQueue& timer_queue_;
  WorkerPool* pool_;
  std::atomic<bool> allowed_{false};  // relaxed: it is only advice
  Lead default_lead_{Lead::default_tuning};
  Lead precise_lead_{Lead::precise};
  Wakeup anticipated_ = Wakeup::none();  // what the last sleep was cut short for
  Instant early_wakeup_time_ = never;
  ReadyRun set_aside_;

  // The key is written last, and releases the others.
  alignas(cache_line) seam::Atomic<TimerKey> offered_key_{TimerKey::none};
  seam::Atomic<Instant> offered_deadline_{epoch};
  seam::Atomic<Waker::Sleep> offered_sleep_{Waker::Sleep{}};
  seam::Atomic<Lead*> offered_lead_{nullptr};
};

}  // namespace belfry::detail
