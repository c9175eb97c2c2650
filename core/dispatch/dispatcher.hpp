#pragma once

#include <belfry/task.hpp>
#include <cstdint>
#include <functional>
#include <utility>

#include "dispatch/worker_pool.hpp"
#include "ordering/agenda.hpp"

namespace belfry::detail {

/// Hands out a TimerService's due runs. Those with no Executor of their own go to Options::executor
/// if there is one, or else to the pool if there is one; or they run on the timer thread.
class Dispatcher {
 public:
  enum class Outcome : std::uint8_t {
    done,
    look_again,  // more is due, or user code has run, and something more urgent may be
    no_memory,
  };

  Dispatcher(Engine& engine, Agenda& agenda, WorkerPool* pool,
             std::function<void(Task)> executor) noexcept
      : engine_(engine), agenda_(agenda), pool_(pool), executor_(std::move(executor)) {}

  /// Hands out up to a slice of this priority's due runs.
  Outcome dispatch(Priority priority) noexcept;

 private:
  void deliver_first(Priority priority);

  Engine& engine_;
  Agenda& agenda_;
  WorkerPool* pool_;
  std::function<void(Task)> executor_;
};

}  // namespace belfry::detail
