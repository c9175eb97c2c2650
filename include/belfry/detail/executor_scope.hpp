#pragma once

#include <atomic>
#include <belfry/detail/export.hpp>
#include <belfry/executor.hpp>
#include <belfry/timer_id.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace belfry::detail {

struct Engine;

/// The executors that run on one thing that can be destroyed, such as an Asio context. It remembers
/// each scheduler on which one of them was used, and either may be destroyed first.
class BELFRY_API ExecutorScope {
 public:
  /// What the scope keeps for one scheduler.
  struct Registration;

  /// Throws if the scope cannot be used with a scheduler that has a thread of its own.
  using ThreadCheck = void (*)();

  explicit ExecutorScope(ThreadCheck check = nullptr) noexcept : check_thread_(check) {}
  ExecutorScope(const ExecutorScope&) = delete;
  ExecutorScope& operator=(const ExecutorScope&) = delete;
  ~ExecutorScope();

  /// Gives `scope` to an executor that was just made from a callable, and is not yet in use.
  static void adopt(std::shared_ptr<ExecutorScope> scope, const Executor& executor) noexcept {
    executor.target_->scope = std::move(scope);
  }

  /// Refuses later adds through the scope's executors, and does what cancel_and_wait does to each
  /// timer that has one. It takes time in proportion to the timers that the scope has had.
  void end_timers() noexcept;
  [[nodiscard]] bool ended() const noexcept { return ended_.load(); }

  /// An add calls this first. It takes no lock and allocates nothing, unless the scheduler is new
  /// to this scope.
  [[nodiscard]] Registration& register_scheduler(Engine& engine);

  /// An add calls this with its new timer, before it looks at `ended` for the last time. It takes
  /// no lock and allocates nothing.
  static void register_timer(Registration& registration, TimerId id) noexcept;

 private:
  [[nodiscard]] Registration* find(const Engine& engine) const noexcept;
  void sweep(Engine& engine, const Registration& registration) const noexcept;

  const ThreadCheck check_thread_;
  std::atomic<bool> ended_{false};
  std::atomic<Registration*> schedulers_{nullptr};  // grows at the front, under the mutex
  std::mutex mutex_;
};

}  // namespace belfry::detail
