#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace belfry {

namespace detail {
struct Access;
}

/// Names one timer of one scheduler. It owns nothing, and stays safe to use for ever: an old id
/// never touches a newer timer, nor a timer of another scheduler. TimerId{} names no timer.
class TimerId {
 public:
  constexpr TimerId() noexcept = default;

  /// Whether this ever named a timer. It does not say that the timer is still pending.
  constexpr explicit operator bool() const noexcept { return timer_ != 0; }

  /// A number for logs and C code: zero for an empty id, and unique within its scheduler.
  /// Scheduler::id_from turns it back.
  [[nodiscard]] constexpr std::uint64_t raw() const noexcept { return timer_; }

  friend constexpr bool operator==(TimerId, TimerId) noexcept = default;

 private:
  friend struct detail::Access;
  friend struct std::hash<TimerId>;

  constexpr TimerId(std::uint64_t scheduler, std::uint64_t timer) noexcept
      : timer_(timer),
        scheduler_low_(static_cast<std::uint32_t>(scheduler)),
        scheduler_high_(static_cast<std::uint32_t>(scheduler >> 32U)) {}

  [[nodiscard]] constexpr std::uint64_t scheduler() const noexcept {
    return std::uint64_t{scheduler_high_} << 32U | scheduler_low_;
  }

  // Given two like words, g++ stores a returned id through the stack, and stalls for about 5 ns.
  std::uint64_t timer_ = 0;
  std::uint32_t scheduler_low_ = 0;
  std::uint32_t scheduler_high_ = 0;
};

/// What a cancel found. It took effect in the call, whichever thread added the timer.
/// Timer::disarm uses the same names for the run that is ahead, and ends nothing.
enum class CancelResult {
  /// No run is in progress and none will start, even if the timer was due and waiting for a
  /// worker. The callable was destroyed inside the call.
  cancelled,
  /// A run is in progress, and it is the last: nothing can re-arm the timer now.
  running,
  /// The timer has ended, run or not, or the id is empty, stale or from another scheduler. No run
  /// is in progress, and what its runs did is visible.
  gone,
};

}  // namespace belfry

template <>
struct std::hash<belfry::TimerId> {
  std::size_t operator()(belfry::TimerId id) const noexcept {
    const std::uint64_t mixed = (id.timer_ ^ (id.scheduler() << 48U)) * 0x9e3779b97f4a7c15U;
    return static_cast<std::size_t>(mixed ^ (mixed >> 32U));
  }
};
