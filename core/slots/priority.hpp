#pragma once

#include <array>
#include <belfry/policy.hpp>
#include <cstddef>

namespace belfry::detail {

inline constexpr std::array by_urgency{Priority::critical, Priority::high, Priority::normal,
                                       Priority::low};

template <class T>
struct PerPriority {
  T& operator[](Priority priority) noexcept { return values[static_cast<std::size_t>(priority)]; }
  const T& operator[](Priority priority) const noexcept {
    return values[static_cast<std::size_t>(priority)];
  }

  std::array<T, by_urgency.size()> values;
};

}  // namespace belfry::detail
