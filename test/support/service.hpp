#pragma once

// Ways to hold a TimerService still.

#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {

/// Returns when a worker is held at `gate`.
inline TimerId block_a_worker(Scheduler& timers, Gate& gate) {
  const TimerId id = timers.post([&gate] { gate.pass(); });
  gate.await_arrival();
  return id;
}

/// Returns when the timer thread has handed out all that was due at the call: it has woken since,
/// gone back to sleep and woken again. It adds empty timers to make that happen.
inline void await_hand_out(TimerService& timers) {
  const std::uint64_t before = timers.stats().wakeups;
  while (timers.stats().wakeups < before + 2) {
    timers.post(nothing);
    let_time_pass(100us);
  }
}

/// An executor that keeps its tasks for the test.
class Inbox {
 public:
  Options as_executor() {
    return {.executor = [this](Task task) {
      const std::lock_guard lock(mutex_);
      tasks_.push_back(std::move(task));
    }};
  }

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
