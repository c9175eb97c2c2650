#include "drivers/threadless.hpp"

#include <stdexcept>
#include <utility>

#include "engine/stop.hpp"
#include "os/fork.hpp"

namespace belfry::detail {

Threadless::Threadless(std::shared_ptr<Engine> engine, const Options& options)
    : engine_(std::move(engine)), correction_(*engine_), agenda_(*engine_) {
  if (options.executor) {
    throw std::invalid_argument("belfry: Options::executor is only for a TimerService");
  }
}

void Threadless::shut_down(const std::shared_ptr<Threadless>& driver) noexcept {
  stop(*driver->engine_, Stop::cancel_pending);
  wait_for_all(*driver->engine_);
  if (driver->engine_->inert()) os::abandon(driver);
}

bool Threadless::catch_up() noexcept {
  constexpr unsigned slices_in_a_turn = seam::tiny_budgets ? 1 : 8;
  std::unique_lock lock(turn_);
  unsigned slices = 0;
  agenda_.drain_all(nullptr, [&](Priority /*priority*/) {
    if (++slices % slices_in_a_turn != 0) return true;
    lock.unlock();
    seam::back_off();
    lock.lock();
    return true;
  });
  agenda_.shrink();
  return true;
}

std::optional<Duration> Threadless::time_to_next(Budget budget) noexcept {
  if (agenda_.most_urgent()) return Duration::zero();
  const PerClock<Instant> wakes = agenda_.exact_wake_times(budget);
  if (!agenda_.has_waiting()) return std::nullopt;
  Duration least = forever;
  for (const ClockKind clock : all_clocks) {
    if (wakes[clock] != never) least = smaller(least, wakes[clock] - engine_->clocks.now(clock));
  }
  return larger(least, Duration::zero());
}

}  // namespace belfry::detail
