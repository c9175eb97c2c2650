// A timer with a grid has its next point inserted as its run is dispatched. The runner then sends
// no command, unless that note has been used up or the deadline has come forward.

#include <belfry/timer_loop.hpp>
#include <chrono>
#include <vector>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Duration;
using belfry::TimerId;
using belfry::TimerLoop;

constexpr Duration period = 10ms;

void expect_run_after(TimerLoop& loop, Duration left) {
  if (left > 0ns) {
    pass(left - 1ns);
    require(loop.run_due() == 0, "no run before the deadline");
    pass(1ns);
  }
  require(loop.run_due() == 1, "a run at the deadline");
}

void expect_next_run_on_time(TimerLoop& loop, TimerId id) {
  const Duration left = loop.remaining(id).value();
  require(loop.next_due() <= left + 1ms, "the loop asks to be woken for the next run");
  expect_run_after(loop, left);
}

/// The inserted point comes up, or the loop looks at it to say how long it may sleep.
void use_registered_point(TimerLoop& loop) {
  if (choose(2) == 0) return static_cast<void>(loop.next_due());
  pass(period);
  loop.run_due();
}

void registered_point_against_run() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.after(0s).every(period).run(timer.callback());
  together(take_one(loop), [&] { use_registered_point(loop); });
  expect_next_run_on_time(loop, id);
}

TEST(Grid, RegisteredPointAgainstRun) { check_all<registered_point_against_run>(1); }

// The run is dispatched, and its next point is inserted. A move may take the deadline to before
// that point. The loop is not asked for `next_due`, as that would correct a stale point by itself.
void move_against_due_run() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.after(0s).every(period).run(timer.callback());
  together(take_one(loop), [&] {
    require(choose(2) == 0 ? loop.reset(id, period / 2) : loop.set_interval(id, period / 2),
            "it moves");
  });
  expect_run_after(loop, loop.remaining(id).value());
}

TEST(Grid, MoveAgainstDueRun) { check_all<move_against_due_run>(1); }

void withdrawn_run_against_reading() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.after(0s).every(period).run(timer.callback());
  const belfry::Task run = take_one(loop);
  require(loop.reset(id, period / 2), "it moves");
  together(run, [&] { loop.run_due(); });
  require(timer.runs() == 0, "a move withdraws the run that was out");
  expect_next_run_on_time(loop, id);
}

TEST(Grid, WithdrawnRunAgainstReading) { check_all<withdrawn_run_against_reading>(1); }

void moves_against_dispatch_and_run() {
  Witness timer;
  TimerLoop loop(options());
  const auto repeat = choose(2) == 0 ? belfry::Repeat::skip_missed : belfry::Repeat::catch_up;
  const belfry::Schedule schedule = loop.after(0s).every(period, repeat);
  const TimerId id = schedule.run(timer.callback());
  std::vector<belfry::Task> tasks;
  Count taken;
  together(
      [&] {
        if (choose(2) == 0) {
          loop.take_due(tasks);
        } else {
          loop.run_due();
        }
        taken.add();
        use_registered_point(loop);
      },
      [&] {
        taken.wait_for(1);
        for (const belfry::Task& task : tasks) task();
      },
      [&] {
        for (unsigned count = 1 + choose(2); count > 0; --count) {
          dawdle(8);
          const Duration time = period / 2 * (1 + choose(3));
          require(choose(2) == 0 ? loop.reset(id, time) : loop.set_interval(id, time), "it moves");
        }
      });
  expect_next_run_on_time(loop, id);
}

TEST(Grid, MovesAgainstDispatchAndRun) { check_at_random<moves_against_dispatch_and_run>(4000); }

// The slot's next timer finds a node that was inserted for the old one.
void cancel_against_dispatch_and_run() {
  Witness older;
  Witness newer;
  TimerLoop loop(options());
  const TimerId id = loop.after(0s).every(period).run(older.callback());
  const Duration delay = period / 2 * (1 + choose(3));
  TimerId next;
  together([&] { loop.run_due(); },
           [&] {
             dawdle(8);
             loop.cancel_and_wait(id);
             next = loop.run_after(delay, newer.callback(delay));
           });
  expect_next_run_on_time(loop, next);
  require(older.runs() <= 1 && !loop.next_due(), "nothing is left of the cancelled timer");
}

TEST(Grid, CancelAgainstDispatchAndRun) { check_at_random<cancel_against_dispatch_and_run>(2000); }

// The timer thread wakes for the inserted point just as the run that has overrun it finishes.
void overrun_against_sleep() {
  Witness timer([] {
    pass(period * choose(3) / 2);
    dawdle(16);
  });
  Service timers(1 + choose(2));
  timers.after(0s).every(period).at_most(3).run(timer.callback());
  timer.wait_for_runs(3);
}

TEST(Grid, OverrunAgainstSleep) { check_at_random<overrun_against_sleep>(1500); }

}  // namespace
}  // namespace model
