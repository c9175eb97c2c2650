#pragma once

#include <vector>

#include "core/undriven.hpp"
#include "ordering/agenda.hpp"
#include "ordering/intake.hpp"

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
    intake.look(timers.core().clocks.now());
  }
  void file_all() {
    look_after(0s);
    Budget budget = Budget::unlimited();
    EXPECT_EQ(intake.file_all(budget), Progress::done);
  }
  /// Hands out the runs up to the horizon, and starts none of them.
  Ids take_due(Priority priority = Priority::normal) {
    PerClock<Instant> horizon = intake.horizon(priority);
    Budget budget = Budget::unlimited();
    Ids ids;
    while (auto timer = agenda.first_due(priority, horizon, budget)) {
      EXPECT_TRUE(agenda.expire(*timer));
      ids.push_back(timers.core().id_of(timer->key()));
    }
    return ids;
  }
  Ids due_after(Duration time) {
    timers.pass(time);
    file_all();
    return take_due();
  }
  /// The earliest deadline that a command in the queue stands for.
  [[nodiscard]] Instant mark() const { return timers.core().commands.marks()[ClockKind::steady]; }

  Undriven timers;
  Agenda agenda{timers.core()};
  Intake intake{timers.core(), agenda};
};

}  // namespace belfry::detail
