#include <algorithm>
#include <belfry/virtual_timers.hpp>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

#include "dispatch/dispatch.hpp"
#include "drivers/threadless.hpp"
#include "engine/errors.hpp"

namespace belfry {
namespace detail {
namespace {

/// Notices callbacks that re-add themselves for ever at one instant. Overdue runs do not count:
/// however many there are to make up, they come to an end.
class RoundCounter {
 public:
  /// Call this before each run. `fresh` timers have just come due at this very instant.
  void count(Instant now, std::size_t fresh, const Engine& engine) {
    if (now != instant_) *this = RoundCounter(now);
    next_round_ += fresh;
    if (this_round_ == 0 && next_round_ != 0) {
      this_round_ = std::min(std::exchange(next_round_, 0), engine.threads->live_timers());
      ++rounds_;
      if (rounds_ > VirtualTimers::max_rounds) {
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
    if (!error_) {
      error_ = std::move(error);
      return;
    }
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
  Simulation(Engine& engine, const Options& options) : Threadless(engine, options) {
    if (options.on_error) return;
    engine_->on_error = [thrown = thrown_](TimerId /*id*/, std::exception_ptr error) {
      thrown->keep(std::move(error));
    };
  }

  /// `between` may be empty.
  std::size_t advance(Duration duration, const std::function<void()>& between) {
    const Instant target = std::min(plus(now(), duration), never - Duration{1});
    RoundCounter rounds(now());
    std::size_t runs = 0;
    std::size_t runs_at_last_between = 0;
    for (bool between_is_next = static_cast<bool>(between);;) {
      if (std::exchange(between_is_next, false)) between();
      if (engine_->stopped()) break;
      correct();
      thrown_->rethrow();
      EngineGuard guard(*engine_);
      if (!guard) break;
      std::unique_lock lock(timer_queue_lock_);
      drive(guard);
      const std::size_t fresh = collect_until(target);
      if (std::optional<TimerQueue::Candidate> timer = most_urgent()) {
        rounds.count(now(), fresh, *engine_);
        if (dispatch(guard, timer_queue_, *timer, [&] { lock.unlock(); })) ++runs;
        thrown_->rethrow();
      } else if (between && runs != runs_at_last_between) {
        runs_at_last_between = runs;
        between_is_next = true;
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
    const std::lock_guard lock(timer_queue_lock_);
    read_all(engine_->clocks.now());
    return most_urgent() ? Duration::zero() : timer_queue_.time_to_next(Budget::unlimited());
  }

  void stall(Duration duration) noexcept {
    for (const ClockKind clock : all_clocks) engine_->clocks.move(clock, duration);
  }

  void jump(Duration wall, Duration boot) noexcept {
    collect_due();
    engine_->clocks.move(ClockKind::wall, wall);
    engine_->clocks.move(ClockKind::boot, boot);
    if (engine_->clocks.steady_only())
      static_cast<void>(engine_->wall_watch.corrected(engine_->clocks, engine_->clocks.now()));
    collect_due();
  }

 private:
  [[nodiscard]] Instant now() const noexcept { return engine_->clocks.now(ClockKind::steady); }

  void correct() noexcept {
    while (correction_.check() && correction_.sweep() == Progress::unfinished) {
    }
  }

  /// Lets the timer thread see the present, so that what is due now stays due.
  void collect_due() noexcept {
    if (engine_->stopped()) return;
    correct();
    const std::lock_guard lock(timer_queue_lock_);
    collect_until(now());
  }

  void read_all(const PerClock<Instant>& time) noexcept {
    reader_.set_time(time);
    Budget budget = Budget::unlimited();
    reader_.read_all(budget);
  }

  /// Makes Due all that has come due, and counts the timers that did so at this very instant. A
  /// slow callback may have taken the clocks past the target. What came due after it must wait.
  std::size_t collect_until(Instant target) noexcept {
    PerClock<Instant> time = engine_->clocks.now();
    const Duration overshoot = std::max(now() - target, Duration::zero());
    for (Instant& reading : time.values) reading = plus(reading, -overshoot);
    read_all(time);
    std::size_t due_this_instant = 0;
    for (const Priority priority : highest_first) {
      Budget budget = Budget::unlimited();
      while (std::optional<TimerQueue::Candidate> timer =
                 timer_queue_.first_due(priority, time, budget)) {
        const bool exactly = timer->state.deadline() == time[timer->clock()];
        if (timer_queue_.add_to_backlog(*timer) && exactly) ++due_this_instant;
      }
    }
    return due_this_instant;
  }

  std::optional<TimerQueue::Candidate> most_urgent() noexcept {
    Budget budget = Budget::unlimited();
    for (const Priority priority : highest_first) {
      if (std::optional<TimerQueue::Candidate> timer =
              timer_queue_.first_in_backlog(priority, budget))
        return timer;
    }
    return std::nullopt;
  }

  /// Time moves as it would for a real timer thread, with the same stops on the way.
  void step_towards(Instant target) noexcept {
    if (Budget budget; timer_queue_.cascade_ahead(budget) == Progress::unfinished) return;
    stall(std::clamp(timer_queue_.time_to_next(Budget()).value_or(forever), Duration{1},
                     target - now()));
  }

  const std::shared_ptr<Thrown> thrown_ = std::make_shared<Thrown>();
};

}  // namespace detail

VirtualTimers::VirtualTimers(Options options)
    : Scheduler(options, detail::TimeSource::simulated),
      simulation_(std::make_shared<detail::Simulation>(*engine(), options)) {
  engine()->driver = simulation_;
}

VirtualTimers::~VirtualTimers() { detail::Threadless::shut_down(simulation_); }

std::size_t VirtualTimers::advance(AnyDuration duration) {
  const auto simulation = simulation_;
  return simulation->advance(detail::require_not_negative(duration, "duration"), {});
}

std::size_t VirtualTimers::advance(AnyDuration duration, const std::function<void()>& between) {
  if (!between) detail::throw_invalid_argument("between", "is a null or empty callable");
  const auto simulation = simulation_;
  return simulation->advance(detail::require_not_negative(duration, "duration"), between);
}

std::optional<Duration> VirtualTimers::next_due() { return simulation_->next_due(); }

bool VirtualTimers::advance_to_next() {
  const Duration wait = next_due().value_or(detail::forever);
  if (wait == detail::forever) return false;
  advance(wait);
  return true;
}

void VirtualTimers::stall(AnyDuration duration) {
  simulation_->stall(detail::require_not_negative(duration, "duration"));
}

void VirtualTimers::suspend(AnyDuration duration) {
  const Duration length = detail::require_not_negative(duration, "duration");
  const auto simulation = simulation_;
  simulation->jump(length, length);
}

void VirtualTimers::step_wall_clock(AnyDuration step) {
  const auto simulation = simulation_;
  simulation->jump(detail::require_not_nan(step, "step"), {});
}

}  // namespace belfry
