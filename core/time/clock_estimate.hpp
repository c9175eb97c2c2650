#pragma once

// Lets an event loop's idle turn do without reading the wall clock and the boot clock.
//
// Those two keep pace with the steady clock, except when the system time is set or the machine is
// suspended. Either event also changes the kernel's coarse wall time, which is very cheap to read.
// So until that changes, which it does at each tick too, the last exact readings only need moving
// on by what the steady clock has counted since.

#include <ctime>

#include "time/clocks.hpp"

namespace belfry::detail {

/// One thread at a time may use it, with real clocks.
class ClockEstimate {
 public:
  /// Works like Clocks::read_those_in_use, but the wall and boot times may be a little ahead, as
  /// those clocks were read after the steady one. So the result can show that nothing is due, but
  /// must not start a run.
  [[nodiscard]] PerClock<Instant> read(const Clocks& clocks) noexcept {
    const Instant steady = clocks.now(ClockKind::steady);
    if (clocks.steady_only()) [[likely]]
      return {steady, epoch, epoch};
    if (has_ticked()) {
      exact_ = clocks.now();
      return exact_;
    }
    const Duration since = steady - exact_[ClockKind::steady];
    return {steady, exact_[ClockKind::wall] + since, exact_[ClockKind::boot] + since};
  }

  /// Readings that differ from each other as the clocks do now, but may be a tick old.
  [[nodiscard]] const PerClock<Instant>& recent(const Clocks& clocks) noexcept {
    if (!clocks.steady_only() && has_ticked()) exact_ = clocks.now();
    return exact_;
  }

 private:
  [[nodiscard]] bool has_ticked() noexcept {
    timespec tick{};
    if (clock_gettime(CLOCK_REALTIME_COARSE, &tick) != 0) return true;
    if (tick.tv_nsec == tick_.tv_nsec && tick.tv_sec == tick_.tv_sec) return false;
    tick_ = tick;
    return true;
  }

  timespec tick_{.tv_sec = -1, .tv_nsec = 0};
  PerClock<Instant> exact_ = on_all_clocks(epoch);
};

}  // namespace belfry::detail
