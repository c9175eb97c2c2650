#include "dispatch/task_state.hpp"

namespace belfry {
namespace detail {

Task TaskState::take(Engine& engine, Agenda& agenda, Priority priority) {
  Task task(std::make_shared<TaskState>(engine, agenda.first_due(priority)));
  agenda.take_due(priority);
  return task;
}

TaskState::~TaskState() {
  if (called_.load(std::memory_order_relaxed)) return;
  if (const auto engine = engine_.lock()) engine->skip(due_);
}

// The callback may destroy the last Task, and this with it: `due_` is passed by value.
void TaskState::run() noexcept {
  if (called_.exchange(true, std::memory_order_relaxed)) return;
  if (const auto engine = engine_.lock()) engine->run(due_);
}

}  // namespace detail

void Task::operator()() const noexcept {
  if (state_) state_->run();
}

}  // namespace belfry
