#pragma once

// What user code throws, and the lines that Belfry prints.

#include <exception>
#include <string_view>

#include "engine/pinned.hpp"

namespace belfry::detail {

/// Prints "belfry: <context>: <detail>" on stderr, with the timer's name if there is one.
void print_line(const char* context, std::string_view timer, const char* detail) noexcept;
void print_error(const char* context, std::string_view timer,
                 const std::exception_ptr& error) noexcept;

/// For pthread_exit, a cancellation that acts, or an exception of another language.
[[noreturn]] void die_of_foreign_unwinding() noexcept;

/// Runs user code, and gives what it throws.
template <class Body>
std::exception_ptr attempt(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    std::exception_ptr error = std::current_exception();
    if (!error) die_of_foreign_unwinding();
    return error;
  }
}

/// Its label, or its callable's type.
std::string_view name_of(const TimerRef& timer) noexcept;

/// Counts an error, and gives it to on_error. It is user code itself: see CallGuard::outside.
void report(Engine& engine, TimerId id, std::string_view name, std::exception_ptr error) noexcept;

/// Runs a timer's user code, and reports what it throws. False if it threw.
template <class Body>
bool attempt_for(const TimerRef& timer, const Body& body) noexcept {
  std::exception_ptr error = attempt(body);
  if (!error) [[likely]]
    return true;
  report(timer.engine, timer.engine.id_of(timer.key), name_of(timer), std::move(error));
  return false;
}

}  // namespace belfry::detail
