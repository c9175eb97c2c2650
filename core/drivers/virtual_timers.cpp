#include <algorithm>
#include <belfry/virtual_timers.hpp>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "drivers/threadless.hpp"
#include "engine/arguments.hpp"

namespace belfry {
namespace detail {
namespace {

/// Notices callbacks that re-add themselves for ever at one instant. Overdue runs do not count:
/// however many there are to make up, they come to an end.
class RoundCounter {
 public:
  /// Before each run. `fresh` timers have just come due at this very instant.
  void count(Instant now, std::size_t fresh, const Engine& engine) {
    if (now != instant_) *this = RoundCounter(now);
    next_round_ += fresh;
    if (this_round_ == 0 && next_round_ != 0) {
      this_round_ = std::min(std::exchange(next_round_, 0), engine.size());
      if (++rounds_ > VirtualTimers::max_rounds) {
        throw std::logic_error("belfry: callbacks re-added themselves for " +
                               std::to_string(VirtualTimers::max_rounds) +
                               " rounds at one instant");
      }
    }
    if (this_round_ != 0) --this_round_;
  }

  explicit RoundCounter(Instant now) noexcept : instant_(now) {}

 private:
  Instant instant_;
  std::size_t rounds_ = 0;
  std::size_t this_round_ = 0;
  std::size_t next_round_ = 0;
};

}  // namespace

class Simulation : public Threadless {
 public:
  Simulation(std::shared_ptr<Engine> shared_engine, const Options& options)
      : Threadless(std::move(shared_engine), options) {
    if (options.on_error) return;
    engine->set_on_error([this](TimerId /*id*/, std::exception_ptr error) { thrown_ = error; });
  }

  std::size_t advance(Duration duration) {
    const Instant target = std::min(plus(now(), duration), never - Duration{1});
    RoundCounter rounds(now());
    std::size_t runs = 0;
    while (!engine->stopped()) {
      const std::size_t fresh = collect_until(target);
      if (const auto priority = agenda.most_urgent()) {
        rounds.count(now(), fresh, *engine);
        if (engine->run(agenda.take_due(*priority))) ++runs;
        if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
      } else if (now() < target) {
        const Duration wait = agenda.time_to_wake(engine->clocks().now());
        stall(std::clamp(wait, Duration{1}, target - now()));
      } else {
        break;
      }
    }
    return runs;
  }

  void stall(Duration duration) noexcept {
    for (const ClockKind clock : all_clocks) engine->clocks().move(clock, duration);
  }

  void jump(Duration wall, Duration boot) noexcept {
    agenda.round();
    engine->clocks().move(ClockKind::wall, wall);
    engine->clocks().move(ClockKind::boot, boot);
    agenda.round();
  }

 private:
  [[nodiscard]] Instant now() const noexcept { return engine->clocks().now(ClockKind::steady); }

  /// A slow callback may have taken the clocks past the target. What came due after it must wait.
  std::size_t collect_until(Instant target) noexcept {
    PerClock<Instant> time = engine->clocks().now();
    const Duration overshoot = std::max(now() - target, Duration::zero());
    for (Instant& reading : time.values) reading = plus(reading, -overshoot);
    agenda.drain();
    return agenda.collect(time);
  }

  std::exception_ptr thrown_;
};

}  // namespace detail

VirtualTimers::VirtualTimers(Options options)
    : Scheduler(options, detail::TimeSource::simulated),
      simulation_(std::make_shared<detail::Simulation>(engine(), options)) {}

VirtualTimers::~VirtualTimers() { detail::Threadless::shut_down(simulation_); }

std::size_t VirtualTimers::advance(AnyDuration duration) {
  const auto simulation = simulation_;
  return simulation->advance(detail::not_negative(duration, "duration"));
}

void VirtualTimers::stall(AnyDuration duration) {
  simulation_->stall(detail::not_negative(duration, "duration"));
}

void VirtualTimers::suspend(AnyDuration duration) {
  const Duration length = detail::not_negative(duration, "duration");
  simulation_->jump(length, length);
}

void VirtualTimers::step_wall_clock(AnyDuration step) {
  simulation_->jump(detail::a_number(step, "step"), {});
}

}  // namespace belfry
