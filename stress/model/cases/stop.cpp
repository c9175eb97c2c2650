// The stop's handshake, and the end of the engine's life.

#include <belfry/timer.hpp>
#include <chrono>
#include <optional>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Stop;

void add_against_stop() {
  Witness timer;
  Undriven timers;
  together([&] { timers.run_after(1h, timer.callback(1h)); }, [&] { timers.stop(); });
  require(timer.destroyed() && timers.size() == 0, "the add or the stop ends the timer");
}

// The sweeps visit a whole page of slots, which is too many steps for a second preemption.
TEST(Stop, AddAgainstStop) {
  check_all<add_against_stop>(1);
  check_at_random<add_against_stop>(2000);
}

void arm_against_stop() {
  Witness runs;
  Undriven timers;
  belfry::Timer timer = timers.make_timer(runs.callback());
  together([&] { timer.arm(1h); }, [&] { timers.stop(); });
  require(runs.destroyed() && !timer.arm(), "the arm or the stop ends the timer");
}

TEST(Stop, ArmAgainstStop) { check_all<arm_against_stop>(1); }

// The stop spares the run, and waits for it. Once that is disarmed, nothing else would end it.
void disarm_against_stop() {
  Witness runs;
  Undriven timers;
  belfry::Timer timer = timers.make_timer(runs.callback());
  timer.arm();
  together([&] { timer.disarm(); }, [&] { timers.stop(Stop::run_due); });
  require(runs.destroyed(), "the disarm or the stop ends the timer");
}

TEST(Stop, DisarmAgainstStop) { check_all<disarm_against_stop>(1); }

void limit_against_run() {
  Count started;
  Witness timer([&] {
    started.add();
    yield();
  });
  Service timers;
  timers.post(timer.callback());
  started.wait_for(1);
  let_naps_take_time();
  const bool over = timers.stop_for(100us);
  require(over ? timer.destroyed() : elapsed() >= 100us, "the run is over, or the time is");
}

TEST(Stop, LimitAgainstRun) { check_at_random<limit_against_run>(1000); }

void rearm_against_stop() {
  Witness timer;
  Service timers;
  timers.after(0s).every(1ms).at_most(3).run(timer.callback());
  timer.wait_for_runs(choose(2));
  timers.stop(choose(2) == 0 ? Stop::cancel_pending : Stop::run_due);
  require(timer.destroyed(), "stop returns after every destruction");
}

TEST(Stop, RearmAgainstStop) { check_at_random<rearm_against_stop>(3000); }

void run_due_against_add_and_move() {
  Witness due;
  Witness moved;
  Witness added;
  Service timers;
  const Caller producer([&] {
    timers.reset(timers.post(moved.callback()), 1h);
    timers.post(added.callback());
  });
  timers.post(due.callback());
  timers.stop(Stop::run_due);
  require(due.runs() == 1, "Stop::run_due runs what is due at the call");
}

TEST(Stop, RunDueAgainstAddAndMove) { check_at_random<run_due_against_add_and_move>(3000); }

void run_due_against_clock_step() {
  Witness timer;
  Service timers;
  timers.run_at(timers.now<std::chrono::system_clock>(), timer.callback());
  together([&] { timers.stop(Stop::run_due); }, [&] { step_wall_clock(-1h); });
  require(timer.destroyed(), "stop returns after every destruction");
}

TEST(Stop, RunDueAgainstClockStep) { check_at_random<run_due_against_clock_step>(2000); }

void destruction_against_add() {
  Witness timer;
  Count destroyed;
  std::optional<Service> timers(std::in_place);
  const Caller producer([&, &scheduler = *timers] {
    scheduler.post(timer.callback());
    destroyed.wait_for(1);
  });
  timer.wait_for_runs(1);
  timers.reset();
  destroyed.add();
}

TEST(Stop, DestructionAgainstAdd) { check_at_random<destruction_against_add>(3000); }

// The sweep spares the timer as due. The postponement is quiet, and does not look at the stop state
// again.
void run_due_against_quiet_postponement() {
  Witness timer;
  Service timers(choose(2));
  const belfry::TimerId id = timers.run_after(2min, timer.callback(3min));
  timers.reset(id, 3min);
  dawdle(16);
  bool moved = false;
  together([&] { moved = timers.reset(id, 1h); },
           [&] {
             pass(3min);
             timers.stop(Stop::run_due);
           });
  require(timer.destroyed(), "stop returns after every destruction");
  require(timer.runs() == (moved ? 0 : 1), "postponed and cancelled, or run");
}

TEST(Stop, RunDueAgainstQuietPostponement) {
  check_at_random<run_due_against_quiet_postponement>(2000);
}

}  // namespace
}  // namespace model
