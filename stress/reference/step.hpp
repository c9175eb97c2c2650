#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stress {

/// One operation on VirtualTimers.
struct Step {
  enum class Kind {
    add,
    add_scheduled,
    add_repeating,
    add_calendar,
    make_timer,
    sleep,
    cancel,
    reset,
    refresh,
    set_interval,
    arm,
    disarm,
    request_stop,
    close_group,
    inspect,
    trim,
    stall,
    // The rest are not for callbacks.
    expire_guard,
    use_task,
    advance,
    advance_to_next,
    suspend,
    step_wall_clock,
  };

  /// 18 years, so that no deadline passes the year 2100.
  static constexpr int max_magnitude = 59;

  Kind kind;
  /// Its durations are about two to the power of this, in nanoseconds.
  int magnitude;
  /// The seed of its other choices.
  std::uint32_t details;
};

/// Takes the steps on VirtualTimers and on the Model. If they differ, gives the calls up to there.
std::optional<std::string> find_difference(const std::vector<Step>& steps, std::size_t max_timers);

}  // namespace stress
