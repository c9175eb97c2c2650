#pragma once

#include "os/seam.hpp"
#include "slots/slot.hpp"

namespace belfry::detail {

/// Makes a pinned timer's interval and deadline, which are two words, change as one.
///
/// set_interval holds it, and so does a runner while it counts the next deadline. It is held for a
/// few steps, and never around user code. No add, cancel, reset or refresh waits for it:
/// engine/move.cpp says how those meet a holder.
class IntervalLock {
 public:
  explicit IntervalLock(Slot& slot) noexcept : slot_(slot) {
    while (!slot_.try_lock_interval()) seam::back_off();
  }
  IntervalLock(const IntervalLock&) = delete;
  IntervalLock& operator=(const IntervalLock&) = delete;
  ~IntervalLock() { slot_.unlock_interval(); }

 private:
  Slot& slot_;
};

}  // namespace belfry::detail
