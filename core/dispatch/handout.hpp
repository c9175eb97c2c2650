#pragma once

// The one place, for every driver, that hands a due run to anything but the worker pool.

#include <belfry/task.hpp>
#include <memory>
#include <optional>
#include <utility>

#include "dispatch/task_state.hpp"
#include "engine/errors.hpp"
#include "ordering/agenda.hpp"
#include "timer/end.hpp"
#include "timer/run.hpp"

namespace belfry::detail {

/// Takes the run as a Task, or gives nothing if the timer has changed. Throws std::bad_alloc.
inline std::optional<Task> take_as_task(Call& call, Agenda& agenda, Agenda::Candidate& timer,
                                        Flag flags = Flag::none) {
  auto blank = std::make_shared<TaskState>();
  const Ticket ticket = call.engine.storage.issue_ticket(timer.index);
  if (!agenda.expire(timer, Flag::task | flags)) return std::nullopt;
  return TaskState::fill(std::move(blank), call, timer.key(), ticket);
}

/// Runs the timer on this thread, or gives it to its own Executor, and says whether that was done.
/// It was not if the timer has changed meanwhile.
///
/// `leave_agenda()` is called between the last use of the agenda and any user code. After
/// std::bad_alloc the run is still in the agenda.
template <class LeaveAgenda>
bool hand_out(Call& call, Agenda& agenda, Agenda::Candidate& timer,
              const LeaveAgenda& leave_agenda) {
  if (timer.traits.route() != Route::executor) [[likely]] {
    bool first_try = true;
    return run(
        call, timer, RunKind::call_and_file, [&](State) { return std::exchange(first_try, false); },
        [&](const Snapshot& started) {
          agenda.take({started, timer.node, timer.timeline});
          leave_agenda();
        },
        agenda.now()[timer.clock()]);
  }
  std::optional<Task> task = take_as_task(call, agenda, timer, about_to_pin(call));
  if (!task) return false;
  leave_agenda();
  use_pinned(call, timer.index, timer.slot, [&](Block& block) {
    attempt_for(call.engine, timer.key(),
                [&] { block.extras().executor->submit(std::move(*task)); });
  });
  return true;
}

}  // namespace belfry::detail
