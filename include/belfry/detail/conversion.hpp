#pragma once

#include <chrono>
#include <cstdint>
#include <ratio>
#include <type_traits>

namespace belfry::detail {

/// Durations saturate here, at 146 years. It fits a slot's 62 bits, and two of them add up safely.
inline constexpr std::chrono::nanoseconds forever{(std::int64_t{1} << 62) - 2};

/// Stands for NaN until the call that can name the argument refuses it.
inline constexpr std::chrono::nanoseconds not_a_number = std::chrono::nanoseconds::min();

template <class Number>
constexpr std::chrono::nanoseconds saturate_up(Number count) noexcept {
  const auto limit = static_cast<Number>(forever.count());
  if (count >= limit) return forever;
  if (count <= -limit) return -forever;
  const auto whole = static_cast<std::int64_t>(count);
  return std::chrono::nanoseconds{static_cast<Number>(whole) < count ? whole + 1 : whole};
}

/// The one place where a caller's duration becomes nanoseconds: rounded up, within +-forever.
template <class Rep, class Period>
constexpr std::chrono::nanoseconds to_nanoseconds(
    std::chrono::duration<Rep, Period> duration) noexcept {
  using Scale = std::ratio_divide<Period, std::nano>;
  if constexpr (std::chrono::treat_as_floating_point_v<Rep>) {
    using Real = std::common_type_t<Rep, double>;
    const Real count = duration.count();
    if (__builtin_isnan(count)) return not_a_number;
    return saturate_up(count * static_cast<Real>(Scale::num) / static_cast<Real>(Scale::den));
  } else {
    __extension__ using Wide = __int128;
    const Wide scaled = static_cast<Wide>(duration.count()) * Scale::num;
    return saturate_up(scaled / Scale::den + (scaled % Scale::den > 0 ? 1 : 0));
  }
}

}  // namespace belfry::detail
