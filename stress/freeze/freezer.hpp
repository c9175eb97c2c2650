#pragma once

#include "support/random.hpp"
#include "support/signal_timer.hpp"

namespace stress {

enum class Call : int {
  none,
  add,
  add_large,
  add_repeating,
  add_guarded,
  add_via,
  add_coarse,
  cancel,
  reset,
  refresh,
  set_interval,
  arm,
  disarm,
  arm_in_group,
  disarm_in_group,
};

/// Freezes one thread, the victim, in a signal handler while it is inside a call of the library.
/// The victim makes the one Freezer of the process.
class Freezer {
 public:
  Freezer();

  /// Has the signal sent soon: by a timer, which lands on any instruction, or at one of the next
  /// atomic steps, which finds the gaps that are only a few instructions wide.
  void arm(Random& random);
  /// Whether the signal has come since `arm`. Outside a call it freezes nothing.
  [[nodiscard]] static bool fired() noexcept;

  template <class Body>
  static auto inside(Call call, const Body& body) {
    mark(call);
    const auto result = body();
    mark(Call::none);
    return result;
  }

  // ---- For another thread ----
  static Call wait_until_frozen() noexcept;
  static void thaw() noexcept;

 private:
  static void mark(Call call) noexcept;

  SignalTimer timer_;
};

}  // namespace stress
