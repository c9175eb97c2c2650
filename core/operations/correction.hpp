#pragma once

#include "engine/engine_guard.hpp"

namespace belfry::detail {

/// When the wall clock is set far back, calendar and skip_missed timers would wait far too long. So
/// the timer thread sweeps the slots, in batches, and gives them deadlines from the new present.
class Correction {
 public:
  explicit Correction(Engine& engine) noexcept : engine_(engine) {}

  /// Looks for a correction, and returns true if there is sweeping to do.
  bool check() noexcept { return !engine_.clocks.steady_only() && check(engine_.clocks.now()); }
  /// Does the same with readings that the caller has just made with Clocks::read_those_in_use.
  bool check(const PerClock<Instant>& now) noexcept {
    if (now[ClockKind::boot] == epoch || sweeping_) return false;
    if (engine_.wall_watch.corrected(engine_.clocks, now)) next_ = SlotIndex{first_index};
    return unfinished();
  }
  /// Sweeps one batch of slots, which runs user code. Call it after `check` has returned true.
  Progress sweep() noexcept;

 private:
  [[nodiscard]] bool unfinished() const noexcept { return next_ != SlotIndex::none; }

  Engine& engine_;
  SlotIndex next_ = SlotIndex::none;
  bool sweeping_ = false;  // a calendar may call back into its loop
};

}  // namespace belfry::detail
