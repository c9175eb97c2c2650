#pragma once

// A use of Belfry that reaches each of its system calls. The only other call that it makes is
// pselect6.

#include <functional>

#include "process/messages/sink.hpp"

namespace belfry::test {

/// Runs `body` in a child whose stdin is closed and whose stderr is `errors`. It runs on a second
/// thread with unusual settings, which shared() then has to undo.
testing::AssertionResult succeeds_in_an_odd_child(const Sink& errors,
                                                  const std::function<void()>& body);

/// Each of these returns only when all of its timers have run.
void run_timers_on_a_service();
void run_timers_on_a_loop();

/// A second thread drives a loop, and a handle outlives it.
void need_each_fence_of_all_threads();

/// All of that, and the rarer things. A line that ends in `uncaught_error` reaches `errors`.
void use_every_system_call(const Sink& errors);
inline constexpr const char* uncaught_error = "from the workload\n";

}  // namespace belfry::test
