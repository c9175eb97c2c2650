#pragma once

#include "engine/engine_guard.hpp"

namespace belfry::detail {

/// The timer thread's answer to a wall clock that is set far back: a sweep, in slices, that gives
/// calendar and skip_missed timers deadlines from the new present.
class Correction {
 public:
  explicit Correction(Engine& engine) noexcept : engine_(engine) {}

  /// Looks for a correction. True if there is sweeping to do.
  bool check() noexcept { return !engine_.clocks.steady_only() && check(engine_.clocks.now()); }
  /// The same with readings from Clocks::read_those_in_use, which the caller has just made.
  bool check(const PerClock<Instant>& now) noexcept {
    if (now[ClockKind::boot] == epoch || sweeping_) return false;
    if (engine_.wall_watch.corrected(engine_.clocks, now)) next_ = SlotIndex{first_index};
    return unfinished();
  }
  /// After a look that said true: a slice of the sweep, which runs user code.
  Progress sweep() noexcept;

 private:
  [[nodiscard]] bool unfinished() const noexcept { return next_ != SlotIndex::none; }

  Engine& engine_;
  SlotIndex next_ = SlotIndex::none;
  bool sweeping_ = false;  // a calendar may call back into its loop
};

}  // namespace belfry::detail
