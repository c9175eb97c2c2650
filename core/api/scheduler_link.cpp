#include <belfry/detail/scheduler_link.hpp>
#include <belfry/scheduler.hpp>

#include "engine/engine.hpp"

namespace belfry::detail {

SchedulerLink::SchedulerLink(Scheduler& scheduler) noexcept : engine_(*scheduler.engine()) {}

TimePoint SchedulerLink::now() const noexcept {
  return TimePoint(engine_->clocks.now(ClockKind::steady).time_since_epoch());
}

bool SchedulerLink::is_virtual() const noexcept { return engine_->clocks.simulated(); }

}  // namespace belfry::detail
