#include <algorithm>
#include <belfry/timer_service.hpp>
#include <memory>
#include <utility>

#include "drivers/service.hpp"
#include "os/cpus.hpp"
#include "os/fork.hpp"

namespace belfry {

unsigned default_workers() noexcept {
  return std::clamp(std::min(detail::os::process_affinity().count, detail::os::cpu_quota()), 2U,
                    8U);
}

TimerService::TimerService(Options options)
    : Scheduler(options, detail::TimeSource::real),
      service_(std::make_shared<detail::Service>(engine(), std::move(options))) {
  service_->start(detail::os::Inherit::creator);
}

TimerService::TimerService(ForTheProcess /*tag*/)
    : Scheduler({}, detail::TimeSource::real),
      service_(std::make_shared<detail::Service>(engine(), Options{})) {
  service_->start(detail::os::Inherit::process);
}

TimerService::~TimerService() {
  stop();
  if (engine()->inert()) detail::os::abandon(std::move(service_));
}

void TimerService::stop(Stop mode) noexcept {
  const auto service = service_;  // a capture's destructor may destroy *this
  service->stop(mode);
}

bool TimerService::stop_for(AnyDuration limit, Stop mode) {
  const Duration longest = detail::a_number(limit, "limit");
  if (engine()->inert()) return true;
  const auto service = service_;
  return service->stop(mode,
                       detail::plus(engine()->clocks.now(detail::ClockKind::steady), longest));
}

}  // namespace belfry
