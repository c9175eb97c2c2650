#pragma once

// The two dispatchers that have no threads of their own.

#include <belfry/task.hpp>
#include <functional>
#include <utility>

#include "dispatch/dispatcher.hpp"
#include "engine/engine.hpp"

namespace belfry::detail {

/// Runs callbacks on the timer thread, one a round, so that a more urgent run can still go first.
class RunHere final : public Dispatcher {
 public:
  explicit RunHere(Engine& engine) noexcept : engine_(engine) {}
  Backlog dispatch(Agenda& agenda) noexcept override;

 private:
  Engine& engine_;
};

/// Gives each run to Options::executor.
class ToExecutor final : public Dispatcher {
 public:
  ToExecutor(Engine& engine, std::function<void(Task)> executor) noexcept
      : engine_(engine), executor_(std::move(executor)) {}
  Backlog dispatch(Agenda& agenda) noexcept override;

 private:
  Engine& engine_;
  std::function<void(Task)> executor_;
};

}  // namespace belfry::detail
