#pragma once

// The one place, for every driver, that decides where a due run goes.

#include <belfry/task.hpp>
#include <memory>
#include <optional>

#include "dispatch/task_state.hpp"
#include "ordering/agenda.hpp"

namespace belfry::detail {

/// How a driver takes the runs that have no Executor of their own.
enum class Usually : bool { here, as_task };

/// A due run on its way out of the agenda. Taking it runs no user code, and delivering it does not
/// touch the agenda.
class Handout {
 public:
  /// Takes the first due run. After std::bad_alloc it is still listed.
  Handout(Agenda& agenda, Priority priority, Usually usually) : due_(agenda.first_due(priority)) {
    if (due_.route == Route::executor ||
        (due_.route == Route::usual && usually == Usually::as_task)) {
      blank_ = std::make_shared<TaskState>();
    }
    agenda.pop_due(priority);
  }

  struct Delivered {
    /// It ran, or went to its own Executor. A stale claim does neither.
    bool counts = false;
    /// For Agenda::refile: a timer that ran here, and is Armed again.
    SlotIndex to_file = SlotIndex::none;
  };

  /// `consume(Task)` gets a run that the driver takes as a task.
  template <class Consume>
  Delivered deliver(Engine& engine, const Consume& consume) {
    if (!blank_) [[likely]] {
      const RunResult result = run_and_keep(engine, due_.run);
      return {result.ran, result.must_file ? index_of(due_.run.key) : SlotIndex::none};
    }
    if (due_.route == Route::executor) return {submit(engine)};
    if (std::optional<Task> task = make_task(engine)) consume(std::move(*task));
    return {};
  }
  Delivered deliver(Engine& engine) {
    return deliver(engine, [](const Task& /*task*/) {});
  }

  [[nodiscard]] TimerKey key() const noexcept { return due_.run.key; }

 private:
  bool submit(Engine& engine) noexcept;
  std::optional<Task> make_task(Engine& engine) noexcept;

  Agenda::Due due_;
  std::shared_ptr<TaskState> blank_;
};

}  // namespace belfry::detail
