#pragma once

#include <belfry/detail/plan.hpp>
#include <cstdint>

#include "time/log_scale.hpp"

namespace belfry::detail {

inline constexpr std::uint32_t priority_count = static_cast<std::uint32_t>(Priority::critical) + 1;

/// What is fixed for a timer's life and needed to order it, in one word:
///
///     sequence:47  destructor:1  slack:10  extras:1  precise:1  clock:2  priority:2
class Traits {
 public:
  constexpr Traits() noexcept = default;

  /// A plain one-shot's.
  static constexpr Traits plain(ClockKind clock) noexcept {
    return Traits{static_cast<std::uint64_t>(clock) << 2U |
                  static_cast<std::uint64_t>(Priority::normal)};
  }

  static Traits of(const Plan& plan, ClockKind clock, Duration slack) noexcept {
    const bool extras = plan.period > Duration::zero() || plan.jitter > Duration::zero() ||
                        plan.guarded || plan.token.stop_possible();
    return Traits{log_scale::step_of(slack) << 6U | (extras ? extras_bit : 0) |
                  (plan.precise ? precise_bit : 0) | static_cast<std::uint64_t>(clock) << 2U |
                  static_cast<std::uint64_t>(plan.priority)};
  }

  /// With its thread's count of adds, which orders ties, and what its callable needs.
  [[nodiscard]] constexpr Traits completed(std::uint64_t sequence, bool destructor) const noexcept {
    return Traits{word_ | sequence << 17U | (destructor ? destructor_bit : 0)};
  }

  [[nodiscard]] constexpr Priority priority() const noexcept { return Priority(word_ & 3U); }
  [[nodiscard]] constexpr ClockKind clock() const noexcept { return ClockKind(word_ >> 2U & 3U); }
  [[nodiscard]] constexpr bool precise() const noexcept { return (word_ & precise_bit) != 0; }
  [[nodiscard]] constexpr bool has_extras() const noexcept { return (word_ & extras_bit) != 0; }
  [[nodiscard]] constexpr std::uint64_t sequence() const noexcept { return word_ >> 17U; }

  /// Whether ending the timer leaves nothing to destroy.
  [[nodiscard]] constexpr bool bare() const noexcept {
    return (word_ & (extras_bit | destructor_bit)) == 0;
  }

  /// Rounded down, by less than 1/16.
  [[nodiscard]] constexpr Duration slack() const noexcept {
    return log_scale::start_of(word_ >> 6U & 1023U);
  }

  friend constexpr bool operator==(Traits, Traits) noexcept = default;

 private:
  static constexpr std::uint64_t precise_bit = 1U << 4U;
  static constexpr std::uint64_t extras_bit = 1U << 5U;
  static constexpr std::uint64_t destructor_bit = 1U << 16U;

  constexpr explicit Traits(std::uint64_t word) noexcept : word_(word) {}

  std::uint64_t word_ = 0;
};

}  // namespace belfry::detail
