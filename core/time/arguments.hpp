#pragma once

// Checks the durations that a caller passes, and names the argument that is wrong.

#include <belfry/detail/when.hpp>
#include <belfry/time.hpp>

namespace belfry::detail {

inline Duration not_negative(AnyDuration duration, const char* name) {
  if (a_number(duration, name) < Duration::zero()) refuse_argument(name, "is negative");
  return duration.value();
}

inline Duration above_zero(AnyDuration duration, const char* name) {
  if (a_number(duration, name) <= Duration::zero()) refuse_argument(name, "must be above zero");
  return duration.value();
}

}  // namespace belfry::detail
