#pragma once

// Checks what a caller passes, and names the argument that is wrong.

#include <belfry/detail/callable.hpp>
#include <belfry/detail/plan.hpp>
#include <belfry/time.hpp>
#include <stdexcept>
#include <string>

namespace belfry::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_argument(const char* name,
                                                                   const char* fault) {
  throw std::invalid_argument(std::string("belfry: ") + name + " " + fault);
}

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

inline CallableSource checked(CallableSource callback) {
  if (callback.ops == nullptr) refuse_argument("callback", "is a null or empty callable");
  return callback;
}

}  // namespace belfry::detail
