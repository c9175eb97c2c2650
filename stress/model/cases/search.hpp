#pragma once

// Runs a case under the checker, as a GoogleTest assertion.

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>
#include <utility>

#include "engine/this_thread.hpp"
#include "machine/checker.hpp"
#include "machine/kernel.hpp"

namespace model {

inline void report(const Verdict& verdict) {
  std::cout << verdict.executions << " executions\n";
  if (!verdict.failure.empty()) ADD_FAILURE() << verdict.failure;
}

inline void leave_schedulers() { belfry::detail::Library::this_copy().this_thread().leave_all(); }

template <void (*run_case)()>
void run_and_leave() {
  run_case();
  leave_schedulers();
}

template <void (*run_case)()>
void check_all(unsigned preemptions) {
  report(search_all(preemptions, run_and_leave<run_case>));
}

/// BELFRY_MODEL_FACTOR multiplies the number of executions.
template <void (*run_case)()>
void check_at_random(std::uint64_t executions) {
  const char* const factor = secure_getenv("BELFRY_MODEL_FACTOR");
  if (factor != nullptr) executions *= std::stoull(factor);
  report(search_at_random(executions, run_and_leave<run_case>));
}

/// A thread that hands back its records as it exits, as a real one does. That, and its first call,
/// hold the engine by a std::shared_ptr, whose ordering the checker cannot see. So a case keeps
/// both apart from the scheduler's destruction.
class Caller : Thread {
 public:
  explicit Caller(std::function<void()> body)
      : Thread([body = std::move(body)] {
          body();
          leave_schedulers();
        }) {}
};

/// Runs each body on a thread of its own, and waits for them all.
template <class First, class... Rest>
void together(const First& first, const Rest&... rest) {
  const Caller thread(first);
  if constexpr (sizeof...(rest) > 0) together(rest...);
}

}  // namespace model
