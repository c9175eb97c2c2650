#pragma once

// What was seen of one timer, with the times between which each thing happened. The oracles reason
// from these afterwards, so that they need not order the threads while they act.

#include <belfry/time.hpp>
#include <span>
#include <vector>

namespace stress {

using belfry::Clock;
using belfry::Duration;
using belfry::TimePoint;

/// A call took effect at some moment from `began` to `ended`.
struct Span {
  TimePoint began;
  TimePoint ended;
};

/// Where a call puts the next run: from `least` to `most` after it.
struct Target {
  static constexpr Duration unknown = std::chrono::years{1};

  Duration least;
  Duration most;
  /// It was given a delay. Otherwise it was given a time, worked out as it began.
  bool from_its_moment;
  /// It takes a one-shot to the wall or the boot clock.
  bool leaves_steady_clock = false;
};

/// An add, or a move or an arm that returned true.
struct Move : Span {
  Target target;

  /// The earliest deadline that it can have set, if it took effect no sooner than `moment`.
  [[nodiscard]] TimePoint floor(TimePoint moment) const noexcept;
  /// The latest, before jitter. A deadline in the past becomes the present.
  [[nodiscard]] TimePoint ceiling() const noexcept;
};

struct Run {
  TimePoint deadline;
  TimePoint entered;
  TimePoint left;
};

/// When the last of the moves that had returned before `time` began. Moves take effect in some
/// order, at moments in that order. So the one in force at `time` has its moment no sooner than
/// this, even if it began long before.
TimePoint last_certain_start(std::span<const Move> moves, TimePoint time);

/// The moves that may have taken effect from `during.began` to `during.ended`.
std::vector<Move> overlapping(std::span<const Move> moves, Span during);

/// For a timer whose `remaining` said far off, when asked at that time.
void require_far_move(std::span<const Move> moves, TimePoint asked);

}  // namespace stress
