#include "drivers/threadless.hpp"

#include <algorithm>
#include <stdexcept>

#include "admin/stop.hpp"
#include "os/process.hpp"

namespace belfry::detail {

Threadless::Threadless(Engine& engine, const Options& options)
    : engine_(engine), correction_(engine), agenda_(engine), intake_(engine, agenda_) {
  if (options.executor) {
    throw std::invalid_argument("belfry: Options::executor is only for a TimerService");
  }
}

void Threadless::shut_down(const std::shared_ptr<Threadless>& driver) noexcept {
  stop(*driver->engine_, Stop::cancel_pending);
  wait_for_all(*driver->engine_);
  if (driver->engine_->inert()) os::abandon(driver);
}

// The lock is let go after every few slices, so that the loop is not held up.
bool Threadless::catch_up() noexcept {
  constexpr std::size_t steps_at_once = seam::tiny_budgets ? slice : 8 * slice;
  const DrainRequests::Request request = intake_.requests.make();
  for (;; seam::back_off()) {
    const std::lock_guard lock(agenda_lock_);
    intake_.look(engine_->clocks.read_those_in_use());
    Budget budget(steps_at_once);
    intake_.file_some(budget);
    if (intake_.requests.is_met(request)) return true;
  }
}

bool Threadless::show_overdue(const std::function<bool(Claim)>& /*accept*/) noexcept {
  const std::lock_guard lock(agenda_lock_);
  intake_.look(engine_->clocks.read_those_in_use());
  const auto is_behind = [this](Priority priority) {
    return intake_.is_overdue(priority) || agenda_.has_held_back(priority);
  };
  return std::ranges::none_of(highest_first, is_behind) && agenda_.has_none_due_by(agenda_.now());
}

}  // namespace belfry::detail
