#include "dispatch/task_state.hpp"

#include <utility>

#include "os/compiler.hpp"

namespace belfry {
namespace detail {
namespace {

BELFRY_HOT [[gnu::noinline]] void run_task(Engine& engine, TimerKey key, Ticket ticket,
                                           RunKind kind) noexcept {
  EngineGuard guard(engine, EngineGuard::AtEntry{});
  if (!guard) return;
  guard.thread_state().release_reference();  // the Task's; the guard has its own
  const SlotIndex index = index_of(key);
  engine.storage.tasks_near(index).fetch_sub(1, std::memory_order_relaxed);
  const auto is_valid = [&](State state) {
    return state.is_of(key) && state.is(Phase::due) && state.has(Flag::task) &&
           engine.storage.tickets[index].get() == ticket;
  };
  run(guard, {engine, index}, kind, is_valid, [](const Snapshot& /*started*/) {});
}

}  // namespace

Task TaskState::fill(std::shared_ptr<TaskState> blank, EngineGuard& guard, TimerKey key,
                     Ticket ticket) noexcept {
  guard.thread_state().take_reference();
  guard.engine.has_made_tasks.store(true, std::memory_order_relaxed);
  guard.engine.storage.tasks_near(index_of(key)).fetch_add(1, std::memory_order_relaxed);
  blank->engine_.store(&guard.engine, std::memory_order_relaxed);
  blank->key_ = key;
  blank->ticket_ = ticket;
  return Task(std::move(blank));
}

// The callback may destroy the last Task, and this with it, so the members are passed by value.
void TaskState::use(RunKind kind) noexcept {
  if (engine_.load(std::memory_order_relaxed) == nullptr) return;
  Engine* const engine = engine_.exchange(nullptr, std::memory_order_relaxed);
  if (engine != nullptr) run_task(*engine, key_, ticket_, kind);
}

}  // namespace detail

void Task::operator()() const noexcept {
  if (state_) state_->use(detail::RunKind::call);
}

}  // namespace belfry
