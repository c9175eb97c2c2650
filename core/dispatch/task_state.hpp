#pragma once

#include <atomic>
#include <belfry/task.hpp>
#include <memory>

#include "engine/engine.hpp"
#include "ordering/agenda.hpp"

namespace belfry::detail {

/// What the copies of a Task share.
class TaskState {
 public:
  /// Takes the first due run of this priority. After std::bad_alloc it is still listed.
  static Task take(Engine& engine, Agenda& agenda, Priority priority);

  TaskState(Engine& engine, DueRun due) noexcept : engine_(engine.weak_from_this()), due_(due) {}
  TaskState(const TaskState&) = delete;
  TaskState& operator=(const TaskState&) = delete;
  ~TaskState();

  void run() noexcept;

 private:
  std::weak_ptr<Engine> engine_;
  DueRun due_;
  std::atomic<bool> called_{false};  // relaxed: the slot orders the run
};

}  // namespace belfry::detail
