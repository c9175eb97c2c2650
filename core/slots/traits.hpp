#pragma once

#include <belfry/policy.hpp>
#include <belfry/time.hpp>
#include <cstdint>

#include "time/log_scale.hpp"

namespace belfry::detail {

/// Where a timer's runs go.
enum class Route : std::uint8_t { usual, direct, executor };

/// What is fixed for a timer's life, and known without a look at its side block, in one word:
///
///     sequence:43  jitter:1  slack:10  route:2  flags:4  clock:2  priority:2
class Traits {
 public:
  enum class Flag : std::uint32_t {
    precise = 1U << 4U,
    extras = 1U << 5U,         // it has a side block of Extras
    reusable = 1U << 6U,       // it belongs to a Timer
    needs_cleanup = 1U << 7U,  // ending it leaves something to destroy or to give back
    jitter = 1U << 20U,
  };

  constexpr Traits() noexcept = default;
  constexpr Traits(ClockKind clock, Priority priority, Duration slack = {}) noexcept
      : word_((slack == Duration::zero() ? 0 : log_scale::step_of(slack) << 10U) |
              static_cast<std::uint64_t>(clock) << 2U | static_cast<std::uint64_t>(priority)) {}

  [[nodiscard]] constexpr Traits with(Flag flag, bool set = true) const noexcept {
    return Traits{word_ | (set ? static_cast<std::uint64_t>(flag) : 0)};
  }
  [[nodiscard]] constexpr Traits with(Route route) const noexcept {
    return Traits{word_ | static_cast<std::uint64_t>(route) << 8U};
  }
  /// `sequence` is its thread's count of adds, which orders ties.
  [[nodiscard]] constexpr Traits with_sequence(std::uint64_t sequence) const noexcept {
    return Traits{(word_ & ((1U << 21U) - 1)) | sequence << 21U};
  }

  [[nodiscard]] constexpr Priority priority() const noexcept { return Priority(word_ & 3U); }
  [[nodiscard]] constexpr ClockKind clock() const noexcept { return ClockKind(word_ >> 2U & 3U); }
  [[nodiscard]] constexpr bool has(Flag flag) const noexcept {
    return (word_ & static_cast<std::uint64_t>(flag)) != 0;
  }
  [[nodiscard]] constexpr Route route() const noexcept { return Route(word_ >> 8U & 3U); }
  /// Rounded down, by less than 1/16.
  [[nodiscard]] constexpr Duration slack() const noexcept {
    return log_scale::start_of(word_ >> 10U & 1023U);
  }
  [[nodiscard]] constexpr std::uint64_t sequence() const noexcept { return word_ >> 21U; }

  friend constexpr bool operator==(Traits, Traits) noexcept = default;

 private:
  constexpr explicit Traits(std::uint64_t word) noexcept : word_(word) {}

  std::uint64_t word_ = 0;
};

using Flag = Traits::Flag;

}  // namespace belfry::detail
