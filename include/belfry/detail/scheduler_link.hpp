#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/engine_ref.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>

namespace belfry {
class Scheduler;
}

namespace belfry::detail {

/// Refers to a scheduler that may be destroyed first. Like a handle, it keeps only some memory.
/// Once the scheduler has gone, it acts as a stopped one.
class BELFRY_API SchedulerLink {
 public:
  explicit SchedulerLink(Scheduler& scheduler) noexcept;
  SchedulerLink(const SchedulerLink& other) noexcept : engine_(*other.engine_) {}
  SchedulerLink(SchedulerLink&&) noexcept = default;
  SchedulerLink& operator=(SchedulerLink&&) = delete;
  ~SchedulerLink() = default;

  [[nodiscard]] bool is_virtual() const noexcept;
  /// Whether it is a TimerService, whose timers come due on a thread that the user does not run.
  [[nodiscard]] bool has_own_thread() const noexcept;

  /// Adds a one-shot on the steady clock that runs on the timer thread. It throws what an add does.
  template <class F>
  [[nodiscard]] TimerId run_directly(When when, F callback) const {
    return add(when, source_of<F>(callback));
  }

  // These do what Scheduler's members do. A virtual clock stands still once its scheduler is gone.

  [[nodiscard]] TimePoint now() const noexcept;
  [[nodiscard]] bool stopped() const noexcept;
  [[nodiscard]] bool reset(TimerId id, TimePoint when) const noexcept;
  void cancel(TimerId id) const noexcept;

 private:
  [[nodiscard]] TimerId add(When when, CallableSource callback) const;

  EngineRef engine_;
};

}  // namespace belfry::detail
