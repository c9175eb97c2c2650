#pragma once

// Runs a case under the checker, as a GoogleTest assertion.

#include <gtest/gtest.h>

#include <cstddef>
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

inline void leave_schedulers() {
  belfry::detail::Library::this_copy().this_thread().unregister_everywhere();
}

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

/// A thread that hands back its thread states as it exits, as a real one does.
class Caller : Thread {
 public:
  explicit Caller(std::function<void()> body)
      : Thread([body = std::move(body)] {
          body();
          leave_schedulers();
        }) {}
};

/// A thread that is frozen at one of the first `steps` steps of `body`, for as long as this lives.
/// `prepare` comes first, as a thread's first call of a scheduler is not lock-free.
class Frozen {
 public:
  Frozen(unsigned steps, const std::function<void()>& prepare, const std::function<void()>& body)
      : thread_([=, this] {
          prepare();
          freeze_within(steps);
          body();
          freeze_within(0);
          returned_ = true;
        }) {
    while (!returned_ && frozen_threads() == frozen_before_) yield();
  }
  ~Frozen() { thaw(); }

 private:
  const std::ptrdiff_t frozen_before_ = frozen_threads();
  bool returned_ = false;
  Caller thread_;
};

/// Lets the other threads have fewer than this many turns.
inline void dawdle(unsigned turns) {
  for (unsigned left = choose(turns); left > 0; --left) yield();
}

/// Runs each body on a thread of its own, and waits for them all.
template <class First, class... Rest>
void together(const First& first, const Rest&... rest) {
  const Caller thread(first);
  if constexpr (sizeof...(rest) > 0) together(rest...);
}

}  // namespace model
