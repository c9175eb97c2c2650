#pragma once

#include <belfry/detail/conversion.hpp>
#include <belfry/detail/export.hpp>
#include <chrono>
#include <cstdint>
#include <type_traits>

namespace belfry {

/// The clock of delays. It ignores changes of the system time and does not count a suspend.
using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = std::chrono::nanoseconds;
using WallTime = std::chrono::system_clock::time_point;

/// A chrono clock over CLOCK_BOOTTIME: like Clock, but it counts the time spent suspended.
struct BELFRY_API BootClock {
  using duration = Duration;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<BootClock>;
  static constexpr bool is_steady = true;
  static time_point now() noexcept;
};

namespace detail {

enum class ClockKind : std::uint8_t { steady, wall, boot };
enum class TimeSource : std::uint8_t { real, simulated };

template <class C>
constexpr ClockKind kind_of() noexcept {
  constexpr bool wall = std::is_same_v<C, std::chrono::system_clock>;
  constexpr bool boot = std::is_same_v<C, BootClock>;
  static_assert(std::is_same_v<C, Clock> || wall || boot,
                "belfry: the clock must be steady_clock, system_clock or belfry::BootClock");
  if (wall) return ClockKind::wall;
  return boot ? ClockKind::boot : ClockKind::steady;
}

}  // namespace detail

/// A parameter that takes any std::chrono::duration, floating point too. It rounds up to whole
/// nanoseconds and saturates, so hours::max() and infinity mean never. The call that is given NaN
/// throws std::invalid_argument.
class AnyDuration {
 public:
  template <class Rep, class Period>
  constexpr AnyDuration(std::chrono::duration<Rep, Period> duration) noexcept
      : value_(detail::to_nanoseconds(duration)) {}

  [[nodiscard]] constexpr bool is_nan() const noexcept { return value_ == detail::not_a_number; }
  /// Meaningless if is_nan().
  [[nodiscard]] constexpr Duration value() const noexcept { return value_; }

 private:
  Duration value_;
};

/// A parameter that takes a time point, of any duration type, of Clock, std::chrono::system_clock
/// or BootClock. It converts as AnyDuration does, so time_point::max() means never. A timer added
/// with one counts its delays on that clock.
class AnyTime {
 public:
  template <class C, class D>
  constexpr AnyTime(std::chrono::time_point<C, D> when) noexcept
      : since_epoch_(when.time_since_epoch()), clock_(detail::kind_of<C>()) {}

  [[nodiscard]] constexpr AnyDuration time_since_epoch() const noexcept { return since_epoch_; }
  [[nodiscard]] constexpr detail::ClockKind clock() const noexcept { return clock_; }

 private:
  AnyDuration since_epoch_;
  detail::ClockKind clock_;
};

}  // namespace belfry
