#pragma once

#include <belfry/policy.hpp>
#include <belfry/time.hpp>
#include <cstdint>

namespace belfry::detail {

/// Where a timer's runs go: where the scheduler's usually do, the timer thread, or an Executor.
enum class DispatchTarget : std::uint8_t { scheduler_default, direct, executor };

/// How a timer finds its next deadline.
enum class RepeatMode : std::uint8_t { once, calendar, fixed_delay, skip_missed, catch_up };

enum class Trait : std::uint32_t {
  none = 0,
  precise = 1U << 4U,
  own_slack = 1U << 5U,  // Schedule::slack was called, perhaps with zero
  jitter = 1U << 6U,
  reusable = 1U << 7U,  // it belongs to a Timer
  cleanup = 1U << 8U,   // ending it leaves something to destroy or to give back
  coarse = 1U << 9U,    // its delays may count from an upper bound on the time
};

/// What is fixed for a timer's life, in one word. A Schedule builds it, and the slot keeps it.
///
///     sequence:39  slack:10  RepeatMode:3  DispatchTarget:2  Trait:6  clock:2  priority:2
class Traits {
 public:
  [[nodiscard]] constexpr Priority priority() const noexcept { return Priority(get<0, 2>()); }
  [[nodiscard]] constexpr ClockKind clock() const noexcept { return ClockKind(get<2, 2>()); }
  [[nodiscard]] constexpr DispatchTarget dispatch_target() const noexcept {
    return DispatchTarget(get<10, 2>());
  }
  [[nodiscard]] constexpr RepeatMode repeat_mode() const noexcept {
    return RepeatMode(get<12, 3>());
  }
  /// A number below 12 for its clock and its priority together.
  [[nodiscard]] constexpr unsigned timeline() const noexcept {
    return static_cast<unsigned>(get<0, 4>());
  }
  [[nodiscard]] static constexpr ClockKind clock_of_timeline(unsigned timeline) noexcept {
    return Traits().set<0, 4>(timeline).clock();
  }
  /// The slack, as a step of the library's logarithmic scale.
  [[nodiscard]] constexpr std::uint64_t slack_step() const noexcept { return get<15, 10>(); }
  /// The adding thread's count of adds, which orders equal deadlines.
  [[nodiscard]] constexpr std::uint64_t sequence() const noexcept { return word_ >> 25U; }
  [[nodiscard]] constexpr bool has(Trait trait) const noexcept {
    return (word_ & static_cast<std::uint64_t>(trait)) != 0;
  }

  [[nodiscard]] constexpr bool is_periodic() const noexcept {
    return repeat_mode() != RepeatMode::once;
  }
  [[nodiscard]] constexpr bool has_grid() const noexcept {
    return repeat_mode() == RepeatMode::skip_missed || repeat_mode() == RepeatMode::catch_up;
  }
  [[nodiscard]] constexpr bool has_period() const noexcept {
    return has_grid() || repeat_mode() == RepeatMode::fixed_delay;
  }
  /// Whether it may run more than once.
  [[nodiscard]] constexpr bool may_run_again() const noexcept {
    return is_periodic() || has(Trait::reusable);
  }
  /// Whether it runs once, and at the deadline that it was given.
  [[nodiscard]] constexpr bool is_simple_one_shot() const noexcept {
    return !may_run_again() && !has(Trait::jitter);
  }
  /// Whether it may wait a little to share a wake-up. It may unless it has a raised priority, slack
  /// of its own or precise().
  [[nodiscard]] constexpr bool shares_wakeups() const noexcept {
    return priority() <= Priority::normal && !has(Trait::precise) && !has(Trait::own_slack);
  }

  [[nodiscard]] constexpr Traits with(Priority value) const noexcept { return set<0, 2>(value); }
  [[nodiscard]] constexpr Traits with(ClockKind value) const noexcept { return set<2, 2>(value); }
  [[nodiscard]] constexpr Traits with(DispatchTarget value) const noexcept {
    return set<10, 2>(value);
  }
  [[nodiscard]] constexpr Traits with(RepeatMode value) const noexcept { return set<12, 3>(value); }
  [[nodiscard]] constexpr Traits with_slack_step(std::uint64_t step) const noexcept {
    return set<15, 10>(step);
  }
  [[nodiscard]] constexpr Traits with_sequence(std::uint64_t sequence) const noexcept {
    return set<25, 39>(sequence);
  }
  [[nodiscard]] constexpr Traits with(Trait trait, bool wanted = true) const noexcept {
    Traits changed;
    const auto bit = static_cast<std::uint64_t>(trait);
    changed.word_ = wanted ? word_ | bit : word_ & ~bit;
    return changed;
  }

  /// A timeout has these traits already. Setting them lets the compiler leave out the other cases.
  [[nodiscard]] constexpr Traits as_timeout() const noexcept {
    return with(ClockKind::steady).with(RepeatMode::once).with(Trait::reusable, false);
  }

  [[nodiscard]] constexpr bool is_same_but_for_slack(Traits other) const noexcept {
    return with_slack_step(0) == other.with_slack_step(0);
  }
  friend constexpr bool operator==(Traits, Traits) noexcept = default;

 private:
  template <unsigned shift, unsigned bits>
  [[nodiscard]] constexpr std::uint64_t get() const noexcept {
    return word_ >> shift & ((std::uint64_t{1} << bits) - 1);
  }
  template <unsigned shift, unsigned bits, class Value>
  [[nodiscard]] constexpr Traits set(Value value) const noexcept {
    Traits changed;
    changed.word_ = (word_ & ~(((std::uint64_t{1} << bits) - 1) << shift)) |
                    static_cast<std::uint64_t>(value) << shift;
    return changed;
  }

  std::uint64_t word_ = static_cast<std::uint64_t>(Priority::normal);
};

}  // namespace belfry::detail
