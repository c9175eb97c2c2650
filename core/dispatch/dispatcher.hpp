#pragma once

#include <belfry/task.hpp>
#include <cstdint>
#include <functional>
#include <utility>

#include "dispatch/worker_pool.hpp"
#include "engine/call.hpp"
#include "ordering/agenda.hpp"
#include "ordering/intake.hpp"

namespace belfry::detail {

/// Hands out a TimerService's due runs. Those with no Executor of their own go to Options::executor
/// if there is one, or else to the pool if there is one; or they run on the timer thread.
class Dispatcher {
 public:
  Dispatcher(Engine& engine, Agenda& agenda, Intake& intake, WorkerPool* pool,
             std::function<void(Task)> executor) noexcept
      : engine_(engine),
        agenda_(agenda),
        intake_(intake),
        pool_(pool),
        executor_(std::move(executor)) {}

  /// Hands out up to a slice of each priority's due runs, and goes on to a lower priority only when
  /// nothing higher is left. It is unfinished if more may be due. After std::bad_alloc nothing is
  /// lost.
  [[nodiscard]] Progress hand_out_due(Call& call);

 private:
  [[nodiscard]] Progress hand_out_slice(Call& call, Priority priority);
  void deliver(Call& call, Agenda::Candidate timer);
  [[nodiscard]] bool may_be_outranked(Priority priority) const noexcept;

  Engine& engine_;
  Agenda& agenda_;
  Intake& intake_;
  WorkerPool* pool_;
  std::function<void(Task)> executor_;
  bool ran_user_code_ = false;     // since the clocks were read
  PerPriority<bool> cut_short_{};  // the last slice left filed runs that are due
};

}  // namespace belfry::detail
