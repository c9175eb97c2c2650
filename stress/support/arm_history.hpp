#pragma once

#include <belfry/timer_id.hpp>
#include <optional>
#include <vector>

#include "support/history.hpp"

namespace stress {

/// A disarm of any kind. Tick::stop is one that said `running`.
struct Disarm : Span {
  belfry::CancelResult result;
  bool waited;
};

/// All that happened to one belfry::Timer of the steady clock, and the promises about it. No Task
/// of it was dropped, and it is now idle.
class ArmHistory {
 public:
  void audit() const;

  bool repeats = false;
  /// The arms and the moves that returned true, and how many of them were arms.
  std::vector<Move> moves;
  std::size_t arms = 0;
  std::vector<Disarm> disarms;
  std::vector<Run> runs;
  /// From the deadline of a run until its Tick::again returned false.
  std::vector<Span> refusals;
  /// When `remaining` was asked, if it said far off.
  std::optional<TimePoint> found_far_off;

 private:
  void audit_run(std::size_t index) const;
  void audit_last_move() const;
  void audit_disarm(const Disarm& disarm) const;
  [[nodiscard]] bool maybe_in_force(const Move& move, const Disarm& disarm) const;
  [[nodiscard]] bool surely_in_force(const Move& move, const Disarm& disarm) const;
  [[nodiscard]] bool maybe_disarmed(Span during) const;
};

}  // namespace stress
