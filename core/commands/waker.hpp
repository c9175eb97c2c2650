#pragma once

// The sleep and wake-up handshake. A producer makes a system call only when its timer is due before
// the timer thread would look again anyway.
//
//   producer                              timer thread
//   send the command, and lower the       publish the wake-up times: when it will look again,
//     earliest queued deadline              at the latest
//   read the wake-up time, and wake the   read the earliest queued deadlines, and sleep until
//     timer thread if that is too late      the first deadline or wake-up time
//
// Both sides write and then read, all sequentially consistent, so either the timer thread sees the
// deadline or the producer sees the wake-up time.
//
// Each sleep has a number, and needs waking only once. A producer wakes the thread first and notes
// the sleep as woken afterwards: frozen between the two, it costs an extra wake-up, never a lost
// one.

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "os/memory.hpp"
#include "os/poller.hpp"
#include "os/seam.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

class alignas(cache_line) Waker {
 public:
  /// The number of a sleep.
  enum class Sleep : std::uint64_t {};

  Waker() noexcept { awake(); }

  /// Call this while no other thread can use the waker. A driver that never sleeps needs no poller.
  void connect(std::weak_ptr<os::Poller> poller) noexcept { poller_ = std::move(poller); }

  // ---- Any thread ----

  [[nodiscard]] Instant wakeup_time(ClockKind clock) const noexcept {
    return wakeup_times_[clock].load(std::memory_order_seq_cst);
  }

  /// Makes sure that the timer thread looks at its commands by this time.
  void wake_by(ClockKind clock, Instant time) noexcept {
    if (time < wakeup_time(clock)) wake(clock == ClockKind::steady ? time : epoch);
  }
  void wake_now() noexcept { wake_by(ClockKind::steady, epoch - Duration{1}); }

  /// Whether the timer thread is asleep, and nobody has woken it yet.
  [[nodiscard]] bool undisturbed(Instant now) const noexcept {
    return now < wakeup_time(ClockKind::steady) &&
           woken_.load(std::memory_order_seq_cst) < sleep_.load(std::memory_order_seq_cst);
  }
  [[nodiscard]] Sleep latest_sleep() const noexcept {
    return Sleep{sleep_.load(std::memory_order_seq_cst)};
  }

  // ---- The timer thread ----

  /// Tells producers that they need not wake the timer thread until the next sleep_until. Relaxed
  /// is enough: a producer that reads this value comes before that call, and so before the timer
  /// thread reads the earliest queued deadlines.
  void awake() noexcept {
    for (auto& wakeup_time : wakeup_times_.values)
      wakeup_time.store(Instant::min(), std::memory_order_relaxed);
  }

  /// Publishes the wake-up times. The caller must then read the earliest queued deadlines, and
  /// sleep no longer than any of them allows.
  void sleep_until(const PerClock<Instant>& wakeup_times) noexcept {
    sleep_.fetch_add(1, std::memory_order_seq_cst);
    for (const ClockKind clock : all_clocks)
      wakeup_times_[clock].store(wakeup_times[clock], std::memory_order_seq_cst);
  }

  /// Returns and clears the steady time for which a producer last woke the timer thread. It is
  /// relaxed, as it is only advice.
  Instant take_reason() noexcept { return reason_.exchange(epoch, std::memory_order_relaxed); }

 private:
  [[gnu::noinline]] void wake(Instant reason) noexcept {
    const std::uint64_t sleep = sleep_.load(std::memory_order_seq_cst);
    std::uint64_t woken = woken_.load(std::memory_order_seq_cst);
    if (woken >= sleep) return;
    reason_.store(reason, std::memory_order_relaxed);
    if (const std::shared_ptr<os::Poller> poller = poller_.lock()) poller->wake();
    while (woken < sleep && !woken_.compare_exchange_weak(woken, sleep, std::memory_order_seq_cst,
                                                          std::memory_order_seq_cst)) {
    }
  }

  PerClock<seam::Atomic<Instant>> wakeup_times_;
  seam::Atomic<std::uint64_t> sleep_{0};
  seam::Atomic<std::uint64_t> woken_{0};
  seam::Atomic<Instant> reason_{epoch};
  std::weak_ptr<os::Poller> poller_;  // weak, as an engine may outlast its driver
};

}  // namespace belfry::detail
