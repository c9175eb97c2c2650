#pragma once

// Reports the exceptions that user code throws, and names the timer in each report.

#include <exception>
#include <string_view>
#include <utility>

#include "engine/engine.hpp"

namespace belfry::detail {

void print_error(const char* context, std::string_view timer,
                 const std::exception_ptr& error) noexcept;

/// Returns the exception that is being handled. It aborts if the unwinding is not a C++ exception,
/// but comes from pthread_exit, a thread cancellation or another language.
std::exception_ptr caught() noexcept;

/// A timer's label, or its callable's type. It is empty if the timer's slot has been freed.
std::string_view name_of(const Engine& engine, TimerKey key) noexcept;

/// Counts an error, and gives it to on_error. That hook is user code, so a caller that has a guard
/// must go through EngineGuard::call_user_code.
void report(Engine& engine, TimerKey key, std::exception_ptr error) noexcept;

/// Runs user code for a timer, or for none, and reports what it throws. Returns false if it threw.
template <class Body>
bool invoke_reporting_errors(Engine& engine, TimerKey key, const Body& body) noexcept {
  std::exception_ptr error;
  try {
    body();
    return true;
  } catch (...) {
    error = caught();
  }
  report(engine, key, std::move(error));
  return false;
}

}  // namespace belfry::detail
