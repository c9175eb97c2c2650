#pragma once

#include <atomic>
#include <belfry/detail/when.hpp>
#include <ctime>

#include "time/instant.hpp"

namespace belfry::detail {

/// If the system time is set back by more than this, that is a correction, as it is for cron.
inline constexpr std::chrono::hours largest_adjustment{3};

inline Instant read_system_clock(ClockKind clock) noexcept {
  static constexpr PerClock<clockid_t> ids{CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME};
  timespec time;
  clock_gettime(ids[clock], &time);
  return Instant{std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec}};
}

/// A scheduler's three clocks: the system's, or simulated ones that one thread moves.
class Clocks {
 public:
  explicit Clocks(TimeSource source) noexcept : simulated_(source == TimeSource::simulated) {}

  [[nodiscard]] bool simulated() const noexcept { return simulated_; }

  [[nodiscard]] Instant now(ClockKind clock) const noexcept {
    if (simulated_) [[unlikely]]
      return simulated_now_[clock].load();
    return read_system_clock(clock);
  }

  [[nodiscard]] PerClock<Instant> now() const noexcept {
    return {now(ClockKind::steady), now(ClockKind::wall), now(ClockKind::boot)};
  }

  /// An add calls this before its timer can be seen. Relaxed is enough: publishing the timer
  /// releases the store, and a reading that misses it is from before that timer was added.
  void note_use(ClockKind clock) noexcept {
    if (clock != ClockKind::steady && steady_only()) {
      steady_only_.store(false, std::memory_order_relaxed);
    }
  }
  [[nodiscard]] bool steady_only() const noexcept {
    return steady_only_.load(std::memory_order_relaxed);
  }
  /// Works like now(), but the wall and boot clocks read as their epochs until either has had a
  /// timer.
  [[nodiscard]] PerClock<Instant> read_those_in_use() const noexcept {
    const Instant steady = now(ClockKind::steady);
    if (steady_only()) [[likely]]
      return {steady, epoch, epoch};
    return {steady, now(ClockKind::wall), now(ClockKind::boot)};
  }

  /// Converts `when` to a time of `clock`, which may be in the past. The clock of `when` is read
  /// first, so the gap between the two readings can only make the result later.
  [[nodiscard]] Instant convert(When when, ClockKind clock) const noexcept {
    const Instant time = plus(epoch, when.value);
    if (when.clock == clock || time == never) return time;
    const Duration delay = time - now(when.clock);
    return plus(now(clock), delay);
  }

  /// Moves a simulated clock. It stops short of `never`, so that never stays never.
  void move(ClockKind clock, Duration step) noexcept {
    simulated_now_[clock] = std::min(plus(now(clock), step), never - Duration{1});
  }

 private:
  static constexpr Instant first_uptime{std::chrono::hours{1000}};
  static constexpr Instant first_date{
      std::chrono::sys_days{std::chrono::year{2030} / 1 / 1}.time_since_epoch()};

  bool simulated_;
  std::atomic<bool> steady_only_{true};
  PerClock<std::atomic<Instant>> simulated_now_{first_uptime, first_date, first_uptime};
};

}  // namespace belfry::detail
