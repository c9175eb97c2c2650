#pragma once

#include <belfry/task.hpp>
#include <cstdint>
#include <functional>
#include <utility>

#include "dispatch/worker_pool.hpp"
#include "engine/engine_guard.hpp"
#include "timer_queue/command_reader.hpp"
#include "timer_queue/timer_queue.hpp"

namespace belfry::detail {

/// Dispatches a TimerService's due runs. Those with no Executor of their own go to
/// Options::executor if there is one, or else to the pool if there is one; or they run on the timer
/// thread.
class Dispatcher {
 public:
  Dispatcher(Engine& engine, TimerQueue& timer_queue, CommandReader& reader, WorkerPool* pool,
             std::function<void(Task)> executor) noexcept
      : engine_(engine),
        timer_queue_(timer_queue),
        reader_(reader),
        pool_(pool),
        executor_(std::move(executor)) {}

  /// Dispatches up to a batch of each priority's due runs, and goes on to a lower priority only
  /// when nothing higher is left. It is unfinished if more may be due. After std::bad_alloc nothing
  /// is lost.
  [[nodiscard]] Progress dispatch_due(EngineGuard& guard);

 private:
  [[nodiscard]] Progress dispatch_batch(EngineGuard& guard, Priority priority);
  void deliver(EngineGuard& guard, TimerQueue::Candidate timer);
  [[nodiscard]] bool may_be_outranked(Priority priority) const noexcept;

  Engine& engine_;
  TimerQueue& timer_queue_;
  CommandReader& reader_;
  WorkerPool* pool_;
  std::function<void(Task)> executor_;
  bool ran_user_code_ = false;     // since the clocks were read
  PerPriority<bool> cut_short_{};  // the last batch left due runs in the timer queue
};

}  // namespace belfry::detail
