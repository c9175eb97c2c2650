#pragma once

namespace belfry {

/// Of the callbacks that are due and waiting, the higher priority starts first. Within a priority
/// they start in the order they came due, and equal deadlines from one thread in the order added.
enum class Priority { low, normal, high, critical };

/// When a repeating timer runs next. It never runs twice at once.
enum class Repeat {
  /// Runs stay on the grid start + n * period. After a stall one run stands for all it missed.
  skip_missed,
  /// The same grid, and every missed run is made up.
  catch_up,
  /// The next run is one period after this one ends.
  fixed_delay,
};

/// Where Scheduler::set_interval counts from.
enum class From {
  now,
  /// The present deadline less the old interval.
  start,
};

/// What TimerService::stop does with timers that are due.
enum class Stop {
  /// No further run starts.
  cancel_pending,
  /// Runs that are due at the call still run, once. The stop waits for executors to call them.
  run_due,
};

}  // namespace belfry
