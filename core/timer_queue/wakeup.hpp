#pragma once

// A wake-up is the time at which a timer needs the timer thread. When that time comes, all that is
// due by then runs with it.
//
// A timer with slack needs the thread at the end of that slack. A timer that shares wake-ups is
// given a little slack by the timer queue, but uses only as much as keeps two wake-ups that far
// apart. Say it has 1 ms, and a run was last dispatched at t=5 ms, which is `last_busy`. If it is
// due at 5.2 it waits until 6, and if it is due at 6.2 it is on time.

#include <algorithm>
#include <chrono>
#include <compare>
#include <cstdint>

#include "slot/node.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// A time and a kind in one word, so that an earlier wake-up compares as less.
class Wakeup {
 public:
  /// How much it matters that the thread is awake on time: see dispatch/early_wake.hpp.
  enum class Kind : std::uint8_t { precise, punctual, shared };

  Wakeup() noexcept = default;
  constexpr explicit Wakeup(Instant time, Kind kind = Kind::punctual) noexcept
      : word_(static_cast<std::uint64_t>(time.time_since_epoch().count()) << 2U |
              static_cast<std::uint64_t>(kind)) {}
  static constexpr Wakeup none() noexcept { return Wakeup(never, Kind::shared); }

  static Wakeup of(const Node& node, Instant last_busy) noexcept {
    if (!node.traits().shares_wakeups()) return latest(node);
    return std::min(latest(node), unless_busy(node.deadline(), last_busy + node.slack()));
  }
  /// `latest` and `unless_busy` are the two parts of `of`. They are separate because a bucket keeps
  /// a minimum for each.
  static Wakeup latest(const Node& node) noexcept {
    const Duration slack = node.slack();
    Kind kind = Kind::punctual;
    if (node.traits().has(Trait::precise)) kind = Kind::precise;
    if (node.traits().shares_wakeups() && slack > longer_than_waking) kind = Kind::shared;
    return Wakeup(plus(node.deadline(), slack), kind);
  }
  static Wakeup unless_busy(Instant deadline, Instant coalesce_until) noexcept {
    return deadline >= coalesce_until ? Wakeup(deadline) : Wakeup(coalesce_until, Kind::shared);
  }

  [[nodiscard]] constexpr Instant time() const noexcept { return Instant{Duration{word_ >> 2U}}; }
  [[nodiscard]] constexpr Kind kind() const noexcept { return Kind(word_ & 3U); }

  friend constexpr auto operator<=>(Wakeup, Wakeup) noexcept = default;

 private:
  /// Waking a thread takes less than this. A timer with no more slack is still treated as punctual.
  static constexpr std::chrono::microseconds longer_than_waking{30};

  std::uint64_t word_;
};

}  // namespace belfry::detail
