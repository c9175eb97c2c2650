#pragma once

// Ways to hold a TimerService still, and to see that it is.

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string_view>
#include <utility>

#include "support/proc.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {

/// Returns when a worker is held at `gate`.
inline TimerId block_a_worker(Scheduler& timers, Gate& gate) {
  const TimerId id = timers.post([&gate] { gate.pass(); });
  gate.await_arrival();
  return id;
}

/// Returns when the timer thread has dispatched all that was due at the call: it has woken since,
/// gone back to sleep and woken again. It adds empty timers to make that happen.
inline void await_dispatch(TimerService& timers) {
  const std::uint64_t before = timers.stats().wakeups;
  while (timers.stats().wakeups < before + 2) {
    timers.post(nothing);
    let_time_pass(100us);
  }
}

/// Whether the service falls silent, by the kernel's count as well as its own. The threads may
/// first take any time to go to sleep, but few wake-ups.
inline testing::AssertionResult falls_silent(const TimerService& timers, std::string_view name) {
  const auto activity = [&] { return timers.stats().wakeups + sleeps_of(name); };
  const std::uint64_t first = activity();
  for (std::uint64_t before = first; before < first + 20; before = activity()) {
    for (const pid_t thread : threads_named(name)) eventually([=] { return is_asleep(thread); });
    let_time_pass(150ms);
    if (activity() == before) return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it keeps waking up";
}

/// An executor that keeps its tasks for the test.
class Inbox {
 public:
  std::function<void(Task)> submit() {
    return [this](Task task) {
      const std::lock_guard lock(mutex_);
      tasks_.push_back(std::move(task));
    };
  }

  Options as_executor() { return {.executor = submit()}; }

  /// Waits for the next task.
  Task take() {
    eventually([this] { return !empty(); });
    const std::lock_guard lock(mutex_);
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  [[nodiscard]] bool empty() {
    const std::lock_guard lock(mutex_);
    return tasks_.empty();
  }

 private:
  std::mutex mutex_;
  std::deque<Task> tasks_;
};

}  // namespace belfry::test
