#pragma once

// The sleep and wake-up handshake. A producer makes a system call only when its timer is due before
// the timer thread would look again anyway.
//
//   producer                         timer thread
//   send the command                 publish the alarms: when it will look again, at the latest
//   read the alarm; ring if early    drain once more; sleep
//
// Both sides write and then read, all sequentially consistent, so either the drain finds the
// command or the producer sees the alarm.
//
// Each sleep has a number, and needs one ring. A producer rings first and marks the sleep as rung
// afterwards: frozen between the two, it costs an extra ring, never a lost one. The timer thread
// consumes a ring only as it wakes, and drains again before its next sleep.

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

class alignas(cache_line) Doorbell {
 public:
  /// The number of a sleep.
  enum class Sleep : std::uint64_t {};

  Doorbell() noexcept { awake(); }

  /// While no other thread can ring. A driver that never sleeps needs no bell.
  void connect(std::function<void()> bell) noexcept { bell_ = std::move(bell); }

  // ---- Any thread ----

  /// Makes sure that the timer thread drains by this time.
  void wake_by(ClockKind clock, Instant time) noexcept {
    if (time < alarm(clock)) ring(clock == ClockKind::steady ? time : epoch);
  }
  /// The same for a timer, which may wait out its slack, but not let a lent run overtake it.
  void wake_by(ClockKind clock, Instant deadline, Duration slack) noexcept {
    const bool may_wait =
        slack > Duration::zero() && deadline > loan_[clock].load(std::memory_order_seq_cst);
    wake_by(clock, may_wait ? plus(deadline, slack) : deadline);
  }
  void wake_now() noexcept { wake_by(ClockKind::steady, epoch - Duration{1}); }

  /// The same for a caller that has not read the clock. It also asks for short sleeps from now on,
  /// so that the next such caller need not ring. Relaxed: that is only advice.
  void wake_within(Duration delay) noexcept {
    if (delay.count() < nap_wanted_.load(std::memory_order_relaxed)) {
      nap_wanted_.store(delay.count(), std::memory_order_relaxed);
    }
    if (delay.count() < sleep_length_.load(std::memory_order_seq_cst)) ring(epoch);
  }

  /// Whether the timer thread is asleep, and nobody has anything for it yet.
  [[nodiscard]] bool undisturbed(Instant now) const noexcept {
    return now < alarm(ClockKind::steady) &&
           rung_.load(std::memory_order_seq_cst) < sleep_.load(std::memory_order_seq_cst);
  }

  /// The same, and it has not woken since that sleep began.
  [[nodiscard]] bool undisturbed(Instant now, Sleep sleep) const noexcept {
    return undisturbed(now) && latest_sleep() == sleep;
  }
  [[nodiscard]] Sleep latest_sleep() const noexcept {
    return Sleep{sleep_.load(std::memory_order_seq_cst)};
  }

  [[nodiscard]] bool undisturbed(const PerClock<Instant>& now) const noexcept {
    return undisturbed(now[ClockKind::steady]) && now[ClockKind::wall] < alarm(ClockKind::wall) &&
           now[ClockKind::boot] < alarm(ClockKind::boot);
  }

  // ---- The timer thread ----

  /// No need to ring until the next sleep_until.
  void awake() noexcept {
    // Relaxed: a producer that reads this comes before the next sleep_until, and so before a drain.
    for (auto& alarm : alarms_.values)
      alarm.store(Duration::min().count(), std::memory_order_relaxed);
    sleep_length_.store(0, std::memory_order_relaxed);
    for (auto& loan : loan_.values) loan.store(Instant::min(), std::memory_order_relaxed);
  }

  /// Before a sleep in which a worker may start a run with this deadline. It is one more alarm.
  void announce_loan(const PerClock<Instant>& deadline) noexcept {
    for (const ClockKind clock : all_clocks)
      loan_[clock].store(deadline[clock], std::memory_order_seq_cst);
  }

  /// The caller must then drain, and sleep no longer than it said.
  void sleep_until(const PerClock<Instant>& alarms, Instant now) noexcept {
    sleep_.fetch_add(1, std::memory_order_seq_cst);
    const Instant alarm = alarms[ClockKind::steady];
    sleep_length_.store((alarm == never ? forever : alarm - now).count(),
                        std::memory_order_seq_cst);
    for (const ClockKind clock : all_clocks) {
      alarms_[clock].store(alarms[clock].time_since_epoch().count(), std::memory_order_seq_cst);
    }
  }

  /// The steady time that the last ring was for, once. Relaxed: it is only advice.
  Instant take_reason() noexcept {
    return Instant{Duration{reason_.exchange(0, std::memory_order_relaxed)}};
  }

  /// The shortest delay that wake_within has been given since the last call, or `forever`.
  Duration take_nap_wanted() noexcept {
    return Duration{nap_wanted_.exchange(forever.count(), std::memory_order_relaxed)};
  }

 private:
  [[nodiscard]] Instant alarm(ClockKind clock) const noexcept {
    return Instant{Duration{alarms_[clock].load(std::memory_order_seq_cst)}};
  }

  [[gnu::noinline]] void ring(Instant reason) noexcept {
    const std::uint64_t sleep = sleep_.load(std::memory_order_seq_cst);
    std::uint64_t rung = rung_.load(std::memory_order_seq_cst);
    if (rung >= sleep) return;
    reason_.store(reason.time_since_epoch().count(), std::memory_order_relaxed);
    bell_();
    while (rung < sleep && !rung_.compare_exchange_weak(rung, sleep, std::memory_order_seq_cst,
                                                        std::memory_order_seq_cst)) {
    }
  }

  PerClock<seam::Atomic<Duration::rep>> alarms_;
  seam::Atomic<Duration::rep> sleep_length_{0};
  seam::Atomic<Duration::rep> nap_wanted_{forever.count()};
  seam::Atomic<std::uint64_t> sleep_{0};
  seam::Atomic<std::uint64_t> rung_{0};
  seam::Atomic<Duration::rep> reason_{0};
  PerClock<seam::Atomic<Instant>> loan_;
  std::function<void()> bell_;
};

}  // namespace belfry::detail
