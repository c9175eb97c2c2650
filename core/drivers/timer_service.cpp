#include <algorithm>
#include <belfry/timer_service.hpp>
#include <memory>
#include <utility>

#include "drivers/service.hpp"
#include "os/fork.hpp"
#include "os/thread.hpp"

namespace belfry {

unsigned default_workers() noexcept {
  return std::clamp(detail::os::process_affinity().count, 2U, 8U);
}

TimerService::TimerService(Options options)
    : Scheduler(options, detail::TimeSource::real),
      service_(std::make_shared<detail::Service>(engine(), std::move(options))) {
  service_->start();
}

TimerService::~TimerService() {
  stop();
  if (engine()->inert()) detail::os::abandon(std::move(service_));
}

void TimerService::stop(Stop mode) noexcept {
  const auto service = service_;  // a capture's destructor may destroy *this
  service->stop(mode);
}

}  // namespace belfry
