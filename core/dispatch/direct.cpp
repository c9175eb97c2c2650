#include "dispatch/direct.hpp"

#include <exception>
#include <new>

#include "dispatch/task_state.hpp"

namespace belfry::detail {

Dispatcher::Backlog RunHere::dispatch(Agenda& agenda) noexcept {
  const auto priority = agenda.most_urgent();
  if (!priority) return Backlog::none;
  engine_.run(agenda.take_due(*priority));
  return Backlog::go_round;
}

Dispatcher::Backlog ToExecutor::dispatch(Agenda& agenda) noexcept {
  while (const auto priority = agenda.most_urgent()) {
    const TimerKey timer = agenda.first_due(*priority).key;
    Task task;
    try {
      task = TaskState::take(engine_, agenda, *priority);
    } catch (const std::bad_alloc&) {
      return Backlog::retry_soon;
    }
    try {
      executor_(std::move(task));
    } catch (...) {
      engine_.report(timer, std::current_exception());
    }
    if (engine_.inert()) return Backlog::go_round;
  }
  return Backlog::none;
}

}  // namespace belfry::detail
