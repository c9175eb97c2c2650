#pragma once

#include <vector>

#include "core/undriven.hpp"
#include "timer_queue/command_reader.hpp"
#include "timer_queue/timer_queue.hpp"

namespace belfry::detail {

using namespace std::chrono_literals;

/// Lets a test play the timer thread, one call at a time.
class PlayingTheTimerThread : public testing::Test {
 protected:
  using Ids = std::vector<TimerId>;

  [[nodiscard]] Instant in(Duration delay) const {
    return timers.core().clocks.now(ClockKind::steady) + delay;
  }
  void look_after(Duration time) {
    timers.pass(time);
    reader.set_time(timers.core().clocks.now());
  }
  void read_all() {
    look_after(0s);
    Budget budget = Budget::unlimited();
    EXPECT_EQ(reader.read_all(budget), Progress::done);
  }
  /// Takes the runs up to the dispatch limit, and starts none of them.
  Ids take_due(Priority priority = Priority::normal) {
    PerClock<Instant> dispatch_limit = reader.dispatch_limit(priority);
    Budget budget = Budget::unlimited();
    Ids ids;
    while (auto timer = timer_queue.first_due(priority, dispatch_limit, budget)) {
      EXPECT_TRUE(timer_queue.expire(*timer));
      ids.push_back(timers.core().id_of(timer->key()));
    }
    return ids;
  }
  Ids due_after(Duration time) {
    timers.pass(time);
    read_all();
    return take_due();
  }
  /// The earliest deadline that a command in the queue stands for.
  [[nodiscard]] Instant earliest_queued() const {
    return timers.core().commands.earliest_queued()[ClockKind::steady];
  }

  Undriven timers;
  TimerQueue timer_queue{timers.core()};
  CommandReader reader{timers.core(), timer_queue};
};

}  // namespace belfry::detail
