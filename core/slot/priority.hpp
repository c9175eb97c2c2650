#pragma once

#include <array>
#include <belfry/policy.hpp>
#include <chrono>
#include <cstdint>

#include "time/instant.hpp"

namespace belfry::detail {

inline constexpr std::array highest_first{Priority::critical, Priority::high, Priority::normal,
                                          Priority::low};

template <class T>
using PerPriority = Per<Priority, highest_first.size(), T>;

/// How soon a command must be read. So that a due run never waits behind the churn of timeouts,
/// each priority has two queue classes: the lower for cancels and for deadlines that are far off,
/// and the higher for deadlines that are near. A command can stand in for one of any lower class.
enum class QueueClass : std::uint8_t { least, most = 2 * highest_first.size() - 1 };

/// A deadline is far off if it leaves the timer thread this long to get to its command.
inline constexpr std::chrono::milliseconds far_off{100};

constexpr QueueClass queue_class_of(Priority priority, Duration delay = far_off) noexcept {
  return QueueClass(2 * static_cast<unsigned>(priority) + (delay < far_off ? 1 : 0));
}

/// A set of queue classes. It is its own iterator, and gives the highest class first.
struct QueueClasses {
  static constexpr QueueClasses of(QueueClass queue_class) noexcept {
    return {1U << static_cast<unsigned>(queue_class)};
  }
  static constexpr QueueClasses of(Priority priority) noexcept {
    return {of(queue_class_of(priority, far_off)).bits | of(queue_class_of(priority, {})).bits};
  }

  static constexpr QueueClasses above(Priority priority) noexcept {
    const unsigned next_higher = of(queue_class_of(priority, {})).bits << 1U;
    return {~(next_higher - 1)};
  }

  [[nodiscard]] constexpr bool empty() const noexcept { return bits == 0; }
  [[nodiscard]] constexpr bool has(QueueClass one) const noexcept {
    return (bits & of(one).bits) != 0;
  }
  [[nodiscard]] constexpr bool has_at_least(QueueClass one) const noexcept {
    return bits >= of(one).bits;
  }
  constexpr void add(QueueClass queue_class) noexcept { bits |= of(queue_class).bits; }
  constexpr void remove(QueueClass queue_class) noexcept { bits &= ~of(queue_class).bits; }
  constexpr QueueClasses operator&(QueueClasses other) const noexcept {
    return {bits & other.bits};
  }

  [[nodiscard]] constexpr QueueClasses begin() const noexcept { return *this; }
  [[nodiscard]] static constexpr QueueClasses end() noexcept { return {}; }
  constexpr QueueClass operator*() const noexcept { return QueueClass(31 ^ __builtin_clz(bits)); }
  constexpr void operator++() noexcept { remove(**this); }
  constexpr bool operator==(const QueueClasses&) const noexcept = default;

  unsigned bits = 0;
};

template <class T>
using PerQueueClass = Per<QueueClass, 2 * highest_first.size(), T>;

}  // namespace belfry::detail
