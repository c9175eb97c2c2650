#include <algorithm>
#include <belfry/virtual_timers.hpp>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "dispatch/handout.hpp"
#include "drivers/threadless.hpp"
#include "engine/errors.hpp"
#include "time/arguments.hpp"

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
      this_round_ = std::min(std::exchange(next_round_, 0), engine.callers.live_timers());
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

/// An exception on its way to `advance`. A Task may throw it on any thread, even once the scheduler
/// is gone; one that comes while another is waiting is printed.
class Thrown {
 public:
  void keep(std::exception_ptr error) noexcept {
    std::unique_lock lock(lock_);
    if (!error_) return static_cast<void>(error_ = std::move(error));
    lock.unlock();
    print_error("uncaught exception", {}, error);
  }
  void rethrow() {
    std::unique_lock lock(lock_);
    const std::exception_ptr error = std::exchange(error_, nullptr);
    lock.unlock();
    if (error) std::rethrow_exception(error);
  }

 private:
  SpinLock lock_;
  std::exception_ptr error_;
};

class Simulation final : public Threadless {
 public:
  Simulation(std::shared_ptr<Engine> engine, const Options& options)
      : Threadless(std::move(engine), options) {
    if (options.on_error) return;
    engine_->on_error = [thrown = thrown_](TimerId /*id*/, std::exception_ptr error) {
      thrown->keep(std::move(error));
    };
  }

  std::size_t advance(Duration duration) {
    const Instant target = std::min(plus(now(), duration), never - Duration{1});
    RoundCounter rounds(now());
    std::size_t runs = 0;
    while (!engine_->stopped()) {
      correct();
      thrown_->rethrow();
      std::unique_lock lock(turn_);
      const std::size_t fresh = collect_until(target);
      if (const auto priority = agenda_.most_urgent()) {
        rounds.count(now(), fresh, *engine_);
        if (deliver_first(*priority, lock)) ++runs;
        thrown_->rethrow();
      } else if (now() < target) {
        step_towards(target);
      } else {
        break;
      }
    }
    return runs;
  }

  std::optional<Duration> next_due() noexcept {
    if (engine_->stopped()) return std::nullopt;
    const std::lock_guard lock(turn_);
    agenda_.drain_all(nullptr);
    return time_to_next(Budget::unlimited());
  }

  void stall(Duration duration) noexcept {
    for (const ClockKind clock : all_clocks) engine_->clocks.move(clock, duration);
  }

  void jump(Duration wall, Duration boot) noexcept {
    settle();
    engine_->clocks.move(ClockKind::wall, wall);
    engine_->clocks.move(ClockKind::boot, boot);
    if (engine_->clocks.steady_only())
      static_cast<void>(engine_->wall_watch.corrected(engine_->clocks));
    settle();
  }

 private:
  [[nodiscard]] Instant now() const noexcept { return engine_->clocks.now(ClockKind::steady); }

  void correct() noexcept {
    while (correction_.step()) {
    }
  }

  /// Lets the timer thread see the present, so that what is due now stays due.
  void settle() noexcept {
    if (engine_->stopped()) return;
    correct();
    const std::lock_guard lock(turn_);
    collect_until(now());
  }

  /// A slow callback may have taken the clocks past the target. What came due after it must wait.
  /// Gives the number of timers that have come due at this very instant.
  std::size_t collect_until(Instant target) noexcept {
    Reading reading{engine_->clocks.now()};
    const Duration overshoot = std::max(now() - target, Duration::zero());
    for (Instant& time : reading.time.values) time = plus(time, -overshoot);
    agenda_.drain_all(&reading);
    const std::size_t before = agenda_.collected_on_the_dot();
    for (const Priority priority : by_urgency) {
      for (Budget budget; !agenda_.collect(priority, budget);) budget = Budget();
    }
    return agenda_.collected_on_the_dot() - before;
  }

  bool deliver_first(Priority priority, std::unique_lock<SpinLock>& lock) {
    Handout handout(agenda_, priority, Usually::here);
    lock.unlock();
    const Handout::Delivered delivered = handout.deliver(*engine_);
    if (delivered.to_file != SlotIndex::none) {
      lock.lock();
      agenda_.refile(delivered.to_file);
    }
    return delivered.counts;
  }

  /// Time moves as it would for a real timer thread, with the same stops on the way.
  void step_towards(Instant target) noexcept {
    Budget budget;
    for (const Priority priority : by_urgency) {
      if (!agenda_.prepare(priority, engine_->clocks.now(), budget)) return;
    }
    stall(std::clamp(time_to_next(Budget()).value_or(forever), Duration{1}, target - now()));
  }

  const std::shared_ptr<Thrown> thrown_ = std::make_shared<Thrown>();
};

}  // namespace detail

VirtualTimers::VirtualTimers(Options options)
    : Scheduler(options, detail::TimeSource::simulated),
      simulation_(std::make_shared<detail::Simulation>(engine(), options)) {
  engine()->driver = simulation_;
}

VirtualTimers::~VirtualTimers() { detail::Threadless::shut_down(simulation_); }

std::size_t VirtualTimers::advance(AnyDuration duration) {
  const auto simulation = simulation_;
  return simulation->advance(detail::not_negative(duration, "duration"));
}

std::optional<Duration> VirtualTimers::next_due() { return simulation_->next_due(); }

bool VirtualTimers::advance_to_next() {
  const Duration wait = next_due().value_or(detail::forever);
  if (wait == detail::forever) return false;
  advance(wait);
  return true;
}

void VirtualTimers::stall(AnyDuration duration) {
  simulation_->stall(detail::not_negative(duration, "duration"));
}

void VirtualTimers::suspend(AnyDuration duration) {
  const Duration length = detail::not_negative(duration, "duration");
  const auto simulation = simulation_;
  simulation->jump(length, length);
}

void VirtualTimers::step_wall_clock(AnyDuration step) {
  const auto simulation = simulation_;
  simulation->jump(detail::a_number(step, "step"), {});
}

}  // namespace belfry
