#pragma once

#include <algorithm>
#include <array>
#include <belfry/time.hpp>
#include <chrono>
#include <cstddef>

namespace belfry::detail {

/// A time on one of the three clocks, from its epoch up to `never`. The context says which clock.
using Instant = std::chrono::time_point<struct TimersOwnClock, Duration>;

inline constexpr Instant epoch{};
inline constexpr Instant never{forever};

/// std::max and std::min, by value. Those go by reference, which g++ compiles into branches and
/// stores.
template <class T>
constexpr T larger(T a, T b) noexcept {
  return a < b ? b : a;
}

template <class T>
constexpr T smaller(T a, T b) noexcept {
  return b < a ? b : a;
}

/// Adds, and saturates at both ends. The duration is within +-forever.
constexpr Instant plus(Instant time, Duration duration) noexcept {
  const Instant sum = larger(time + duration, epoch);
  return never < sum ? Instant{never} : sum;
}

inline constexpr std::array all_clocks{ClockKind::steady, ClockKind::wall, ClockKind::boot};

template <class T>
struct PerClock {
  T& operator[](ClockKind clock) noexcept { return values[static_cast<std::size_t>(clock)]; }
  const T& operator[](ClockKind clock) const noexcept {
    return values[static_cast<std::size_t>(clock)];
  }

  std::array<T, all_clocks.size()> values;
};

constexpr PerClock<Instant> on_all_clocks(Instant time) noexcept { return {time, time, time}; }

}  // namespace belfry::detail
