#pragma once

#include <algorithm>
#include <array>
#include <belfry/time.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace belfry::detail {

/// A time on one of the three clocks, from its epoch up to `never`. The context says which clock.
using Instant = std::chrono::time_point<struct TimersOwnClock, Duration>;

inline constexpr Instant epoch{};
inline constexpr Instant never{forever};

/// Adds, and saturates at both ends. The duration is within +-forever.
constexpr Instant plus(Instant time, Duration duration) noexcept {
  const Instant sum = time + duration;
  if (static_cast<std::uint64_t>(sum.time_since_epoch().count()) < forever.count()) [[likely]]
    return sum;
  return sum < epoch ? Instant{epoch} : Instant{never};
}

inline constexpr std::array all_clocks{ClockKind::steady, ClockKind::wall, ClockKind::boot};

/// An array with an element for each value of an enum.
template <class Key, std::size_t size, class T>
struct Per {
  T& operator[](Key key) noexcept { return values[static_cast<std::size_t>(key)]; }
  const T& operator[](Key key) const noexcept { return values[static_cast<std::size_t>(key)]; }

  std::array<T, size> values;
};

template <class T>
using PerClock = Per<ClockKind, all_clocks.size(), T>;

constexpr PerClock<Instant> on_all_clocks(Instant time) noexcept { return {time, time, time}; }

}  // namespace belfry::detail
