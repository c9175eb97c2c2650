#pragma once

#include <atomic>
#include <belfry/detail/export.hpp>
#include <belfry/executor.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace belfry::detail {

struct Engine;

/// The executors that run on one thing that can be destroyed, such as an Asio context. It remembers
/// each scheduler on which one of them was used, and either may be destroyed first.
class BELFRY_API ExecutorScope {
 public:
  ExecutorScope() = default;
  ExecutorScope(const ExecutorScope&) = delete;
  ExecutorScope& operator=(const ExecutorScope&) = delete;
  ~ExecutorScope();

  /// Gives `scope` to an executor that was just made from a callable, and is not yet in use.
  static void adopt(std::shared_ptr<ExecutorScope> scope, const Executor& executor) noexcept {
    executor.target_->scope = std::move(scope);
  }

  /// Refuses later adds through the scope's executors, and does what cancel_and_wait does to each
  /// timer that has one. It takes time in proportion to all the timers of those schedulers.
  void end_timers() noexcept;
  [[nodiscard]] bool ended() const noexcept { return ended_.load(); }

  /// An add calls this first. It takes no lock and allocates nothing, unless the scheduler is new
  /// to this scope.
  void meet(Engine& engine);

 private:
  struct KnownScheduler;

  [[nodiscard]] bool knows(const Engine& engine) const noexcept;
  void sweep(Engine& engine) const noexcept;

  std::atomic<bool> ended_{false};
  std::atomic<KnownScheduler*> schedulers_{nullptr};  // grows at the front, under the mutex
  std::mutex mutex_;
};

}  // namespace belfry::detail
