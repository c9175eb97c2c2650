#pragma once

#include <atomic>
#include <belfry/task.hpp>
#include <memory>

#include "engine/run.hpp"

namespace belfry::detail {

/// What the copies of a Task share. It is made blank, as that may fail, before a run is taken for
/// it.
class TaskState {
 public:
  TaskState() noexcept = default;
  TaskState(const TaskState&) = delete;
  TaskState& operator=(const TaskState&) = delete;
  ~TaskState();

  /// Makes `blank` a Task for the timer, which is Ready in `seen`.
  static Task fill(std::shared_ptr<TaskState> blank, const TimerRef& timer, State seen) noexcept;

  void run() noexcept;

 private:
  /// The engine, for the first to ask, if it is still there.
  std::shared_ptr<Engine> use_up() noexcept;

  std::weak_ptr<Engine> engine_;
  DueRun due_{};
  Ticket ticket_{};
  std::atomic<bool> used_{false};  // relaxed: the slot orders the run
};

}  // namespace belfry::detail
