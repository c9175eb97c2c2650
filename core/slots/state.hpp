#pragma once

#include <cstdint>

#include "os/atomic_pair.hpp"
#include "slots/interval.hpp"
#include "slots/key.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// slot.hpp says what each means. The order makes State's questions simple comparisons.
enum class Phase : std::uint8_t {
  dead,
  dying,
  running_cancelled,
  running_last,
  running_disarmed,
  running_once,
  running,
  unstamped,
  stamping,
  armed,
  ready,
  idle,
};

/// Where a deadline came from, which decides the grid of the runs after it.
enum class Origin : std::uint8_t {
  call,       // an add, a move or an arm: the grid starts here
  interval,   // the same, and at least one interval after its reading of the clock
  past_time,  // Schedule::at named a time that had passed: the grid is that time's
  grid,       // the run before it
};

/// Counts a timer's deadlines, so that a step that was overtaken fails even if the deadline has
/// come back to the same value. It also seeds the jitter. Only the first deadline has zero.
enum class Version : std::uint16_t {};

/// The next run, as a step sets it.
struct NextRun {
  Instant deadline;  // jitter included
  Origin origin = Origin::call;
};

/// All that changes in a timer's life, in two words that change as one:
///
///     phase:4  version:12  interval:48  |  origin:2  deadline:62
class State {
 public:
  /// The next deadline of a timer that counts it from the end of the run in progress.
  static constexpr Instant after_this_run = never + Duration{1};

  /// Dead, as a zeroed slot is.
  constexpr State() noexcept = default;
  constexpr explicit State(Pair pair) noexcept : pair_(pair) {}
  constexpr State(Phase phase, NextRun next, PackedInterval interval, Version version = {}) noexcept
      : pair_{static_cast<std::uint64_t>(next.origin) << deadline_bits |
                  static_cast<std::uint64_t>(next.deadline.time_since_epoch().count()),
              static_cast<std::uint64_t>(phase) << phase_shift |
                  static_cast<std::uint64_t>(version) << PackedInterval::bits | interval.word()} {}

  [[nodiscard]] constexpr Phase phase() const noexcept {
    return static_cast<Phase>(pair_.high >> phase_shift);
  }
  [[nodiscard]] constexpr bool is(Phase wanted) const noexcept { return phase() == wanted; }
  /// No further run can start.
  [[nodiscard]] constexpr bool ending() const noexcept { return phase() <= Phase::running_last; }
  [[nodiscard]] constexpr bool in_run() const noexcept {
    return within(Phase::running_cancelled, Phase::running);
  }
  [[nodiscard]] constexpr bool has_run_ahead() const noexcept {
    return within(Phase::running, Phase::ready);
  }
  [[nodiscard]] constexpr bool has_only_a_delay() const noexcept {
    return within(Phase::unstamped, Phase::stamping);
  }
  /// Armed or Ready.
  [[nodiscard]] constexpr bool waiting() const noexcept {
    return within(Phase::armed, Phase::ready);
  }

  // The same bits, by phase.
  [[nodiscard]] constexpr Instant deadline() const noexcept { return Instant{delay()}; }
  [[nodiscard]] constexpr Duration delay() const noexcept {
    return Duration{pair_.low & mask(deadline_bits)};
  }
  [[nodiscard]] constexpr ThreadId thread() const noexcept {
    return ending() ? static_cast<ThreadId>(pair_.low) : ThreadId::none;
  }

  [[nodiscard]] constexpr Origin origin() const noexcept {
    return static_cast<Origin>(pair_.low >> deadline_bits);
  }
  [[nodiscard]] constexpr PackedInterval interval() const noexcept {
    return PackedInterval{pair_.high & mask(PackedInterval::bits)};
  }
  [[nodiscard]] constexpr Version version() const noexcept {
    return static_cast<Version>(pair_.high >> PackedInterval::bits & last_version);
  }
  [[nodiscard]] constexpr Version next_version() const noexcept {
    const auto present = static_cast<std::uint64_t>(version());
    return static_cast<Version>(present == last_version ? 1 : present + 1);
  }

  /// The same timer in another phase.
  [[nodiscard]] constexpr State as(Phase phase) const noexcept {
    return State{Pair{pair_.low, static_cast<std::uint64_t>(phase) << phase_shift |
                                     (pair_.high & mask(phase_shift))}};
  }
  [[nodiscard]] constexpr State as(Phase phase, ThreadId thread) const noexcept {
    return State{Pair{static_cast<std::uint32_t>(thread), as(phase).pair_.high}};
  }

  [[nodiscard]] constexpr Pair pair() const noexcept { return pair_; }
  friend constexpr bool operator==(State a, State b) noexcept {
    return a.pair_.low == b.pair_.low && a.pair_.high == b.pair_.high;
  }

 private:
  static constexpr unsigned deadline_bits = 62;
  static constexpr unsigned phase_shift = 60;
  static constexpr std::uint64_t last_version = (1U << (phase_shift - PackedInterval::bits)) - 1;

  static constexpr std::uint64_t mask(unsigned bits) noexcept {
    return (std::uint64_t{1} << bits) - 1;
  }
  [[nodiscard]] constexpr bool within(Phase first, Phase last) const noexcept {
    return first <= phase() && phase() <= last;
  }

  Pair pair_{};
};

}  // namespace belfry::detail
