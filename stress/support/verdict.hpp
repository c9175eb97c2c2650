#pragma once

// How a check fails. It ends the process on the spot, from any thread and without allocating, so
// that a debugger finds every thread where it was.

#include <string>

namespace stress {

[[noreturn]] void fail(const char* broken_promise) noexcept;

inline void require(bool holds, const char* promise) noexcept {
  if (!holds) fail(promise);
}

/// A line for `fail` to add: how to repeat what is being checked.
void set_failure_hint(const std::string& hint);

}  // namespace stress
