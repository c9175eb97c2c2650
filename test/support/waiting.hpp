#pragma once

// How tests wait for each other's threads. Nothing here has a time limit but the hang guard.

#include <sys/types.h>
#include <unistd.h>

#include <atomic>
#include <belfry/time.hpp>
#include <functional>
#include <latch>
#include <thread>

namespace belfry::test {

inline void arm_hang_guard() { alarm(60); }

/// Returns when `condition` holds.
void eventually(const std::function<bool()>& condition);

/// Returns when the steady clock has moved on by this much: for when time itself is the subject.
void let_time_pass(Duration duration);

/// Keeps the CPU until `moment`, to land the next call at a chosen point of a race.
void spin_until(TimePoint moment);

/// Runs `body(0)` to `body(count - 1)` on a thread each, from a common start, and joins them.
void on_threads(int count, const std::function<void(int)>& body);

/// Holds whoever passes until the test opens it.
class Gate {
 public:
  void pass() {
    if (!visited_.exchange(true)) arrival_.count_down();
    opened_.wait();
  }
  [[nodiscard]] bool visited() const { return visited_; }
  void await_arrival() { arrival_.wait(); }
  void open() { opened_.count_down(); }

 private:
  std::atomic<bool> visited_{false};
  std::latch arrival_{1};
  std::latch opened_{1};
};

/// Makes a call that should block, on a thread of its own.
class BlockingCall {
 public:
  explicit BlockingCall(std::function<void()> call);

  /// Waits until the thread is asleep in the kernel (true) or the call has returned (false).
  [[nodiscard]] bool blocks() const;
  void join() { thread_.join(); }

 private:
  std::atomic<pid_t> id_{0};
  std::atomic<bool> returned_{false};
  std::jthread thread_;
};

}  // namespace belfry::test
