#pragma once

// A thread that runs out of work may poll for more before it sleeps.
//
// Say each callback posts the next. Every link passes from a worker to the timer thread and back,
// and if both sleep in between it takes two wake-ups. If both poll, it takes two cache misses.
//
// But polling for work that comes late only burns CPU. So it has a credit: time spent polling is
// taken off, and each sleep that it spares is added. With no credit left, the thread just sleeps.
// If its sleeps are brief it gets a little credit for a trial, and each trial that fails doubles
// the wait for the next.

#include <algorithm>
#include <atomic>
#include <chrono>

#include "os/seam.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// Workers share one of these. Relaxed: it is only advice, and a lost update costs one sample.
class Polling {
 public:
  static constexpr std::chrono::microseconds longest{50};

  /// On a single CPU, polling would only keep other threads waiting. So it is off until this call.
  void allow() noexcept { allowed_.store(true, std::memory_order_relaxed); }

  [[nodiscard]] bool is_on() const noexcept { return credit() > Duration::zero(); }

  /// Polls until `has_work(now)`, and says whether that came in time. It also gives up at `limit`,
  /// when the thread has other work anyway.
  template <class HasWork>
  [[nodiscard]] bool poll(Instant limit, const HasWork& has_work) noexcept {
    const Instant start = read_system_clock(ClockKind::steady);
    const Instant end = std::min(limit, start + longest);
    Instant now = start;
    bool found = false;
    while (now < end && !found) {
      seam::spin();
      found = has_work(now);
      now = read_system_clock(ClockKind::steady);
    }
    const Duration gain = found ? cost_of_a_sleep : Duration::zero();
    const Duration balance = std::min(credit() + gain - (now - start), most_credit);
    credit_.store(balance, std::memory_order_relaxed);
    if (balance == most_credit) sleeps_between_trials_.store(0, std::memory_order_relaxed);
    return found;
  }

  /// Call this after a sleep that new work has ended. Returns true if that begins a trial.
  bool note_sleep(Duration length) noexcept {
    if (length > brief_sleep || is_on() || !allowed_.load(std::memory_order_relaxed)) return false;
    const unsigned sleeps = brief_sleeps_.load(std::memory_order_relaxed) + 1;
    const unsigned wanted = sleeps_between_trials_.load(std::memory_order_relaxed);
    brief_sleeps_.store(sleeps > wanted ? 0 : sleeps, std::memory_order_relaxed);
    if (sleeps <= wanted) return false;
    sleeps_between_trials_.store(std::min(2 * wanted + 1, most_sleeps_between_trials),
                                 std::memory_order_relaxed);
    begin_trial();
    return true;
  }

  void begin_trial() noexcept {
    credit_.store(std::max<Duration>(credit(), trial_credit), std::memory_order_relaxed);
  }

 private:
  /// The CPU time of a sleep, and of the system call that ends it, with some of their delay.
  static constexpr Duration cost_of_a_sleep = std::chrono::microseconds{8};
  /// Two wake-ups, on a slow machine. After a longer sleep, polling could not have helped.
  static constexpr std::chrono::microseconds brief_sleep{150};
  /// Enough to wait for the other thread to wake, which it must do once before both can poll.
  static constexpr std::chrono::microseconds trial_credit{40};
  /// Enough to outlast two polls that find nothing, as when the other thread is preempted.
  static constexpr Duration most_credit = 2 * longest + trial_credit;
  /// Trials that keep failing then add a few percent to the cost of the sleeps.
  static constexpr unsigned most_sleeps_between_trials = 511;

  [[nodiscard]] Duration credit() const noexcept { return credit_.load(std::memory_order_relaxed); }

  std::atomic<bool> allowed_{false};
  std::atomic<Duration> credit_{Duration::zero()};
  std::atomic<unsigned> brief_sleeps_{0};
  std::atomic<unsigned> sleeps_between_trials_{0};
};

}  // namespace belfry::detail
