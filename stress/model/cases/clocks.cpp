// A move to a time point takes a one-shot to that time's clock.

#include <belfry/timer.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;

belfry::WallTime wall_time(const belfry::Scheduler& timers) {
  return timers.now<std::chrono::system_clock>();
}

/// A deadline that is taken for one of the other clock is then far too early, or far too late.
void set_clocks_apart() { step_wall_clock(choose(2) == 0 ? 500h : -500h); }

// A timer that stays in the timer queue of its old clock never runs, which leaves every thread
// blocked.
void change_of_clock_against_reading() {
  set_clocks_apart();
  bool due = false;
  Witness timer([&] { require(due, "no run before the time on the new clock"); });
  Service timers(choose(2));
  const belfry::TimerId id = timers.run_after(1h, timer.callback());
  if (choose(2) == 0) timers.reset(id, 2h);  // after this, a postponement is quiet
  dawdle(16);
  require(timers.reset(id, wall_time(timers) + 3h), "a pending timer can be moved");
  dawdle(16);
  due = true;
  if (choose(2) == 0) {
    step_wall_clock(3h);
  } else {
    require(timers.reset(id, 1ms), "it can be moved back to its own clock");
  }
  timer.wait_for_runs(1);
}

TEST(Clocks, ChangeAgainstReading) { check_at_random<change_of_clock_against_reading>(2000); }

void change_of_clock_against_quiet_postponement() {
  set_clocks_apart();
  Witness timer;
  belfry::TimerLoop loop(options());
  const belfry::TimerId id = loop.run_after(10s, timer.callback());
  loop.reset(id, 20s);
  loop.run_due();
  together([&] { loop.reset(id, 30s); }, [&] { loop.reset(id, wall_time(loop) + 40s); });
  const bool on_wall = loop.remaining(id) == 40s;
  require(on_wall || loop.remaining(id) == 30s, "one of the two moves is the last");
  step_wall_clock(40s);
  require(loop.run_due() == (on_wall ? 1 : 0), "the deadline has the clock of the same move");
  pass(30s);
  loop.run_due();
  require(timer.runs() == 1, "the timer runs once");
}

TEST(Clocks, ChangeAgainstQuietPostponement) {
  check_all<change_of_clock_against_quiet_postponement>(1);
}

void change_of_clock_against_run() {
  set_clocks_apart();
  Witness runs;
  belfry::TimerLoop loop(options());
  belfry::Timer timer = loop.make_timer(runs.callback());
  timer.arm();
  together(take_one(loop), [&] { timer.arm(wall_time(loop) + 1h); });
  step_wall_clock(-1h);
  pass(1h);
  require(loop.run_due() == 0, "the steady clock does not make it due");
  step_wall_clock(1h);
  require(loop.run_due() == 1, "the wall clock does");
}

TEST(Clocks, ChangeAgainstRun) { check_all<change_of_clock_against_run>(1); }

void change_of_clock_against_stop() {
  set_clocks_apart();
  Witness timer;
  Service timers(choose(2));
  const belfry::TimerId id = timers.run_after(1h, timer.callback());
  const auto delay = choose(2) * 1h;
  bool stopping = false;
  bool moved = false;
  bool before_the_stop = false;
  together(
      [&] {
        moved = timers.reset(id, wall_time(timers) + delay);
        before_the_stop = !stopping;
      },
      [&] {
        dawdle(16);
        stopping = true;
        timers.stop(belfry::Stop::run_due);
      });
  require(timer.destroyed(), "a stop ends a timer on any clock");
  require(timer.runs() == 0 || (moved && delay == 0h), "only a due timer runs");
  require(timer.runs() == 1 || !before_the_stop || delay != 0h, "a stop spares a due run");
}

TEST(Clocks, ChangeAgainstStop) { check_at_random<change_of_clock_against_stop>(2000); }

}  // namespace
}  // namespace model
