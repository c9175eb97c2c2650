#pragma once

// Every driver uses this to dispatch a due run to anything but the worker pool.

#include <belfry/task.hpp>
#include <memory>
#include <optional>
#include <utility>

#include "dispatch/task_state.hpp"
#include "engine/errors.hpp"
#include "operations/end.hpp"
#include "operations/run.hpp"
#include "timer_queue/timer_queue.hpp"

namespace belfry::detail {

/// Takes the run as a Task, or gives nothing if the timer has changed. Throws std::bad_alloc.
inline std::optional<Task> take_as_task(EngineGuard& guard, TimerQueue& timer_queue,
                                        TimerQueue::Candidate& timer, Flag flags = Flag::none) {
  auto blank = std::make_shared<TaskState>();
  const Ticket ticket = guard.engine.storage.issue_ticket(timer.index);
  if (!timer_queue.expire(timer, Flag::task | flags)) return std::nullopt;
  return TaskState::fill(std::move(blank), guard, timer.key(), ticket);
}

/// Runs the timer on this thread, or gives it to its own Executor, and says whether that was done.
/// It was not if the timer has changed meanwhile.
///
/// `leave_timer_queue()` is called between the last use of the timer queue and any user code. After
/// std::bad_alloc the run is still in the timer queue.
template <class LeaveTimerQueue>
bool dispatch(EngineGuard& guard, TimerQueue& timer_queue, TimerQueue::Candidate& timer,
              const LeaveTimerQueue& leave_timer_queue) {
  if (timer.traits.dispatch_target() != DispatchTarget::executor) [[likely]] {
    bool first_try = true;
    return run(
        guard, timer, RunKind::call_and_insert,
        [&](State) { return std::exchange(first_try, false); },
        [&](const Snapshot& started) {
          timer_queue.take({started, timer.node, timer.timeline});
          leave_timer_queue();
        },
        timer_queue.now()[timer.clock()]);
  }
  std::optional<Task> task = take_as_task(guard, timer_queue, timer, about_to_pin(guard));
  if (!task) return false;
  leave_timer_queue();
  use_pinned(guard, timer.index, timer.slot, [&](Block& block) {
    invoke_reporting_errors(guard.engine, timer.key(),
                            [&] { block.extras().executor->submit(std::move(*task)); });
  });
  return true;
}

}  // namespace belfry::detail
