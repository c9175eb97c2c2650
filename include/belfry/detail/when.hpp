#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/time.hpp>

namespace belfry::detail {

/// A checked delay, or a checked time point of `clock`. It fits two registers.
struct When {
  Duration value{};
  ClockKind clock = ClockKind::steady;
  bool is_delay = true;
};

/// Throws std::invalid_argument.
[[noreturn, gnu::cold]] BELFRY_API void refuse_argument(const char* name, const char* fault);

inline Duration a_number(AnyDuration duration, const char* name) {
  if (duration.is_nan()) refuse_argument(name, "is NaN");
  return duration.value();
}

inline Duration not_negative(AnyDuration duration, const char* name) {
  if (a_number(duration, name) < Duration::zero()) refuse_argument(name, "is negative");
  return duration.value();
}

inline Duration above_zero(AnyDuration duration, const char* name) {
  if (a_number(duration, name) <= Duration::zero()) refuse_argument(name, "must be above zero");
  return duration.value();
}

inline When checked(AnyDuration delay) { return {a_number(delay, "delay")}; }

inline When checked(AnyTime when) {
  return {a_number(when.time_since_epoch(), "when (the time point)"), when.clock(), false};
}

}  // namespace belfry::detail
