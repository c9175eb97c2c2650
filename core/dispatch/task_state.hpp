#pragma once

#include <atomic>
#include <belfry/task.hpp>
#include <memory>

#include "operations/run.hpp"

namespace belfry::detail {

/// What the copies of a Task share. Allocating it may fail, so it is made blank before a run is
/// taken for it. It has a reference to the engine until it is called or dropped.
class TaskState {
 public:
  TaskState() noexcept = default;
  TaskState(const TaskState&) = delete;
  TaskState& operator=(const TaskState&) = delete;
  ~TaskState() { use(RunKind::skip); }

  /// Makes `blank` the Task for a run that is Due with this ticket.
  static Task fill(std::shared_ptr<TaskState> blank, EngineGuard& guard, TimerKey key,
                   Ticket ticket) noexcept;

  void use(RunKind kind) noexcept;

 private:
  std::atomic<Engine*> engine_{nullptr};  // null once used; relaxed, as the slot orders the run
  TimerKey key_{};
  Ticket ticket_{};
};

}  // namespace belfry::detail
