#include "dispatch/handout.hpp"

#include <utility>

#include "engine/borrow.hpp"
#include "engine/errors.hpp"

namespace belfry::detail {
namespace {

bool holds(DueRun claim, State state) noexcept {
  return state.is(Phase::ready) && state.deadline() == claim.deadline;
}

}  // namespace

bool Handout::submit(Engine& engine) noexcept {
  return with_call(engine, Held::yes, false, [this](CallGuard& call) {
    return with_pin(call, key(), false, [this](Pinned& timer) {
      State seen;
      const auto still_due = [&](State state) { return holds(due_.run, seen = state); };
      return borrow(timer, still_due, [&] {
        ExecutorTarget& executor = *timer.block().lease().executor();
        attempt_for(timer,
                    [&] { executor.submit(TaskState::fill(std::move(blank_), timer, seen)); });
      });
    });
  });
}

std::optional<Task> Handout::make_task(Engine& engine) noexcept {
  using Result = std::optional<Task>;
  return with_call(engine, Held::yes, Result{}, [this](CallGuard& call) {
    return with_pin(call, key(), Result{}, [this](Pinned& timer) -> Result {
      const State seen = timer.slot.state();
      if (!holds(due_.run, seen)) return std::nullopt;
      return TaskState::fill(std::move(blank_), timer, seen);
    });
  });
}

}  // namespace belfry::detail
