#include "drivers/threadless.hpp"

#include <algorithm>
#include <stdexcept>

#include "operations/stop.hpp"
#include "os/process.hpp"

namespace belfry::detail {

Threadless::Threadless(Engine& engine, const Options& options)
    : engine_(engine), correction_(engine), timer_queue_(engine), reader_(engine, timer_queue_) {
  if (options.executor) {
    throw std::invalid_argument("belfry: Options::executor is only for a TimerService");
  }
}

void Threadless::shut_down(const std::shared_ptr<Threadless>& driver) noexcept {
  stop(*driver->engine_, Stop::cancel_pending);
  wait_for_all(*driver->engine_);
  if (driver->engine_->in_forked_child()) os::abandon(driver);
}

// The lock is released after every few batches, so that the loop is not held up.
bool Threadless::catch_up() noexcept {
  constexpr std::size_t steps_at_once = seam::tiny_budgets ? steps_per_batch : 8 * steps_per_batch;
  const DrainRequests::Request request = reader_.requests.make();
  for (;; seam::back_off()) {
    const std::lock_guard lock(timer_queue_lock_);
    reader_.set_time(engine_->clocks.read_those_in_use());
    Budget budget(steps_at_once);
    reader_.read_some(budget);
    if (reader_.requests.is_fulfilled(request)) return true;
  }
}

bool Threadless::show_overdue(const std::function<bool(ReadyRun)>& /*accept*/) noexcept {
  const std::lock_guard lock(timer_queue_lock_);
  reader_.set_time(engine_->clocks.read_those_in_use());
  const auto is_behind = [this](Priority priority) {
    return reader_.is_overdue(priority) || timer_queue_.has_backlog(priority);
  };
  return std::ranges::none_of(highest_first, is_behind) &&
         timer_queue_.has_none_due_by(timer_queue_.now());
}

}  // namespace belfry::detail
