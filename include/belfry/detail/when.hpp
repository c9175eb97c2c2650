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
[[noreturn, gnu::cold]] BELFRY_API void throw_invalid_argument(const char* name, const char* fault);

inline Duration require_not_nan(AnyDuration duration, const char* name) {
  if (duration.is_nan()) throw_invalid_argument(name, "is NaN");
  return duration.value();
}

inline Duration require_not_negative(AnyDuration duration, const char* name) {
  if (require_not_nan(duration, name) < Duration::zero())
    throw_invalid_argument(name, "is negative");
  return duration.value();
}

inline Duration above_zero(AnyDuration duration, const char* name) {
  if (require_not_nan(duration, name) <= Duration::zero())
    throw_invalid_argument(name, "must be above zero");
  return duration.value();
}

inline When checked(AnyDuration delay) { return {require_not_nan(delay, "delay")}; }

inline When checked(AnyTime when) {
  return {require_not_nan(when.time_since_epoch(), "when (the time point)"), when.clock(), false};
}

}  // namespace belfry::detail
