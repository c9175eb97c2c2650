#include <belfry/detail/scheduler_link.hpp>
#include <belfry/detail/timer_spec.hpp>
#include <belfry/scheduler.hpp>

#include "engine/engine.hpp"
#include "operations/cancel.hpp"
#include "operations/move.hpp"

namespace belfry::detail {

SchedulerLink::SchedulerLink(Scheduler& scheduler) noexcept : engine_(*scheduler.engine()) {}

bool SchedulerLink::is_virtual() const noexcept { return engine_->clocks.simulated(); }

bool SchedulerLink::has_own_thread() const noexcept { return engine_->has_own_thread; }

TimerId SchedulerLink::add(When when, CallableSource callback) const {
  return add_simple_one_shot(*engine_, when, Traits().with(DispatchTarget::direct), callback);
}

TimePoint SchedulerLink::now() const noexcept {
  return TimePoint(engine_->clocks.now(ClockKind::steady).time_since_epoch());
}

bool SchedulerLink::stopped() const noexcept { return engine_->stopped(); }

bool SchedulerLink::reset(TimerId id, TimePoint when) const noexcept {
  return detail::reset(*engine_, id, checked(AnyTime(when)));
}

void SchedulerLink::cancel(TimerId id) const noexcept { detail::cancel(*engine_, id); }

}  // namespace belfry::detail
