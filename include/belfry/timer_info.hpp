#pragma once

#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <string_view>

namespace belfry {

/// One timer at one moment, as Scheduler::inspect finds it.
struct TimerInfo {
  enum class State { idle, waiting, due, running };

  TimerId id;
  /// Its label, or else its callable's type as the compiler spells it. Valid during the visit.
  std::string_view name;
  State state = State::idle;
  /// Waiting: until it is due. Due: since then. Running: since it began, or zero if that is not on
  /// one of a TimerService's own threads.
  Duration time{};
};

}  // namespace belfry
