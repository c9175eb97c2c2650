#include "dispatch/task_state.hpp"

#include <utility>

namespace belfry {
namespace detail {

Task TaskState::fill(std::shared_ptr<TaskState> blank, const TimerRef& timer, State seen) noexcept {
  blank->engine_ = timer.engine.weak_from_this();
  blank->due_ = {timer.key, seen.deadline()};
  blank->ticket_ = ticket_of(timer, seen);
  timer.engine.open_tasks.fetch_add(1, std::memory_order_relaxed);
  return Task(std::move(blank));
}

std::shared_ptr<Engine> TaskState::use_up() noexcept {
  if (used_.exchange(true, std::memory_order_relaxed)) return nullptr;
  std::shared_ptr<Engine> engine = engine_.lock();
  if (engine) engine->open_tasks.fetch_sub(1, std::memory_order_relaxed);
  return engine;
}

TaskState::~TaskState() {
  if (const auto engine = use_up()) skip(*engine, due_, ticket_);
}

// The callback may destroy the last Task, and this with it: the claim is passed by value.
void TaskState::run() noexcept {
  if (const auto engine = use_up()) detail::run(*engine, due_, ticket_);
}

}  // namespace detail

void Task::operator()() const noexcept {
  if (state_) state_->run();
}

}  // namespace belfry
