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

// A cycle that is under way may miss the caller's commands, so the next one must finish. The lock
// is let go after every few slices, so that the loop is not held up.
bool Threadless::catch_up() noexcept {
  constexpr std::size_t steps_at_once = seam::tiny_budgets ? slice : 8 * slice;
  std::unique_lock lock(agenda_lock_);
  const std::uint64_t wanted = intake_.cycles_begun() + 1;
  for (;;) {
    intake_.look(engine_->clocks.read_those_in_use());
    if (!intake_.in_cycle()) intake_.begin_cycle();
    Budget budget(steps_at_once);
    if (intake_.cycles_begun() - (intake_.finish_cycle(budget) == Progress::done ? 0 : 1) >= wanted)
      break;
    lock.unlock();
    seam::back_off();
    lock.lock();
  }
  agenda_.shrink();
  return true;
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
