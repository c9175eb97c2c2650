#pragma once

#include <cstdint>

#include "time/instant.hpp"

namespace belfry::detail {

/// Where a timer is in its life, and its deadline, in one word. slot.hpp has the transitions.
class State {
 public:
  /// The deadline of a running Repeat::fixed_delay timer, which is not known until the run ends.
  static constexpr Instant after_this_run = never + Duration{1};

  /// Dead, as a zeroed slot is.
  constexpr State() noexcept = default;

  static constexpr State armed(Instant deadline) noexcept { return {Tag::armed, deadline}; }
  static constexpr State ready(Instant deadline) noexcept { return {Tag::ready, deadline}; }
  static constexpr State running(Instant next) noexcept { return {Tag::running, next}; }
  static constexpr State last() noexcept { return State{3}; }
  static constexpr State cut() noexcept { return State{2}; }
  static constexpr State dying() noexcept { return State{1}; }
  static constexpr State dead() noexcept { return {}; }

  [[nodiscard]] constexpr bool is_armed() const noexcept { return tag() == Tag::armed; }
  [[nodiscard]] constexpr bool is_ready() const noexcept { return tag() == Tag::ready; }
  [[nodiscard]] constexpr bool is_running() const noexcept { return tag() == Tag::running; }
  [[nodiscard]] constexpr bool is_waiting() const noexcept { return is_armed() || is_ready(); }
  [[nodiscard]] constexpr bool has_run_ahead() const noexcept { return tag() != Tag::ending; }

  /// Of the run ahead, before jitter.
  [[nodiscard]] constexpr Instant deadline() const noexcept {
    return Instant{Duration{word_ & ((std::uint64_t{1} << tag_shift) - 1)}};
  }

  friend constexpr bool operator==(State, State) noexcept = default;

 private:
  enum class Tag : std::uint64_t { ending, armed, ready, running };
  static constexpr unsigned tag_shift = 62;

  constexpr explicit State(std::uint64_t word) noexcept : word_(word) {}
  constexpr State(Tag tag, Instant deadline) noexcept
      : word_(static_cast<std::uint64_t>(tag) << tag_shift |
              static_cast<std::uint64_t>(deadline.time_since_epoch().count())) {}

  [[nodiscard]] constexpr Tag tag() const noexcept { return Tag{word_ >> tag_shift}; }

  std::uint64_t word_ = 0;
};

}  // namespace belfry::detail
