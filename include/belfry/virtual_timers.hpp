#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/options.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

namespace belfry {

namespace detail {
class Simulation;
}

/// A scheduler whose time a test moves: the same engine, with no thread and no descriptor.
///
/// The steady and boot clocks start at 1,000 hours, the wall clock at 2030-01-01 00:00 UTC, and the
/// seed has a fixed default, so a test repeats exactly. Slack is never used. Any thread may use it
/// as a Scheduler; one thread at a time calls the members declared here, and each of them throws
/// std::invalid_argument for NaN or, but for step_wall_clock, a negative duration.
class BELFRY_API VirtualTimers : public Scheduler {
 public:
  /// A round runs what was due when it began. advance gives up after this many at one instant.
  static constexpr std::size_t max_rounds = 100'000;

  /// Throws std::invalid_argument for an executor.
  explicit VirtualTimers(Options options = {});

  /// Cancels what is pending.
  ~VirtualTimers() override;

  /// Runs, in order, all that is due up to now + duration, timers added on the way too, and returns
  /// the number of runs. Each sees now() at its own deadline, or later if it is overdue.
  ///
  /// Unless Options::on_error is set, a callback's exception leaves through this call, with the
  /// clocks at that run and all other timers still pending. Throws std::logic_error when callbacks
  /// re-add themselves for max_rounds at one instant.
  std::size_t advance(AnyDuration duration);

  /// As advance(duration), but calls `between` first, and again after the runs of each deadline.
  /// Timers that it adds are run too, and what it throws leaves through this call. Use it to run an
  /// event loop's handlers at their true times. Throws std::invalid_argument if it is empty.
  std::size_t advance(AnyDuration duration, const std::function<void()>& between);

  /// The time to the next deadline: zero if a run is due, empty if none is ahead.
  [[nodiscard]] std::optional<Duration> next_due();

  /// Advances to the next deadline, and runs what is due there. It returns false, and leaves the
  /// clocks alone, if no run is ahead or every deadline is "never".
  bool advance_to_next();

  /// All clocks move and nothing runs. A callback may call it, to be slow.
  void stall(AnyDuration duration);

  /// The wall and boot clocks move, the steady one does not, and nothing runs.
  void suspend(AnyDuration duration);

  /// The wall clock moves, either way, and nothing runs.
  void step_wall_clock(AnyDuration step);

 private:
  std::shared_ptr<detail::Simulation> simulation_;
};

}  // namespace belfry
