#pragma once

#include <belfry/detail/export.hpp>
#include <memory>
#include <utility>

namespace belfry {

namespace detail {
class TaskState;
}

/// One due run, handed to an Executor or Options::executor, or taken with TimerLoop::take_due. Any
/// thread may copy, call and drop it.
///
/// The first call of any copy runs the timer. If the last copy is dropped uncalled, the run is
/// skipped and counted as missed, and the timer ends only if that was its last. Once the timer is
/// cancelled, moved, armed or disarmed, or the scheduler is stopped or destroyed, calling or
/// dropping does nothing.
class BELFRY_API Task {
 public:
  /// A task that does nothing.
  Task() noexcept = default;

  /// What the callback throws goes to Options::on_error.
  void operator()() const noexcept;

 private:
  friend class detail::TaskState;

  explicit Task(std::shared_ptr<detail::TaskState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::TaskState> state_;
};

}  // namespace belfry
