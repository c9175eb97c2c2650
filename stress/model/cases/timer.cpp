// A Timer's arm and disarm, against its runs and the end of its handle.

#include <belfry/timer.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::CancelResult;
using belfry::Timer;
using belfry::TimerLoop;

void arm_against_finish() {
  Plain<bool> written;
  Witness runs([&] { require(elapsed() < 5ms || written.get(), "a run sees what its armer did"); });
  TimerLoop loop(options());
  Timer timer = loop.make_timer(runs.callback());
  timer.arm();
  together(take_one(loop), [&] {
    written.set(true);
    require(timer.arm(5ms), "a Timer can be armed at any step of a run");
  });
  const int before = runs.runs();
  require(loop.run_due() == 0, "an arm replaces the run ahead");
  pass(5ms);
  loop.run_due();
  require(runs.runs() == before + 1, "an arm is followed by a run");
}

TEST(Timer, ArmAgainstFinish) { check_all<arm_against_finish>(2); }

// Each arm but the first finds the run before it ending, or the timer thread going back to sleep.
void arms_against_sleep() {
  Witness runs;
  Service timers(choose(3));
  Timer timer = timers.make_timer(runs.callback());
  for (unsigned count = 1; count <= 3; ++count) {
    if (choose(2) == 0) timer.arm(1h);
    timer.arm(choose(2) * 1ms);
    runs.wait_for_runs(count);
  }
}

TEST(Timer, ArmsAgainstSleep) { check_at_random<arms_against_sleep>(2000); }

void disarm_against_start() {
  Witness runs;
  TimerLoop loop(options());
  Timer timer = loop.make_timer(runs.callback());
  timer.arm();
  CancelResult result{};
  together(take_one(loop), [&] {
    result = timer.disarm();
    if (result == CancelResult::gone) require(runs.runs() == 1, "gone shows what the run did");
  });
  require(runs.runs() == (result == CancelResult::cancelled ? 0 : 1), "disarmed, or run");
  require(!timer.remaining() && !runs.destroyed(), "the Timer is idle");
}

TEST(Timer, DisarmAgainstStart) { check_all<disarm_against_start>(2); }

void disarm_and_wait_against_run() {
  Witness runs;
  TimerLoop loop(options());
  Timer timer = loop.after(0s).every(1h).make_timer(runs.callback());
  timer.arm();
  together(take_one(loop), [&] {
    const CancelResult result = timer.disarm_and_wait();
    require(runs.runs() == 1 || result == CancelResult::cancelled, "it returns after the run");
  });
  require(!timer.remaining(), "the end of the run does not undo a disarm");
}

TEST(Timer, DisarmAndWaitAgainstRun) { check_all<disarm_and_wait_against_run>(2); }

// The second run blocks until the wait is over, so a wait for that one would be a deadlock.
void disarm_and_wait_against_later_arm() {
  Count started;
  Count returned;
  Plain<bool> first_is_over;
  Service timers;
  Timer timer;
  timer = timers.after(0s).every(1h).make_timer([&](belfry::Tick& tick) {
    if (tick.count() > 1) return returned.wait_for(1);
    started.add();
    while (timer.remaining()) yield();
    timer.arm();
    first_is_over.set(true);
  });
  timer.arm();
  started.wait_for(1);
  require(timer.disarm_and_wait() == CancelResult::running, "the first run is in progress");
  require(first_is_over.get(), "it returns after that run");
  returned.add();
  timers.stop();
}

TEST(Timer, DisarmAndWaitAgainstLaterArm) {
  check_at_random<disarm_and_wait_against_later_arm>(2000);
}

void stale_task_against_arm() {
  Witness runs;
  TimerLoop loop(options());
  Timer timer = loop.make_timer(runs.callback());
  timer.arm();
  std::vector<belfry::Task> fresh;
  together(take_one(loop), [&] {
    timer.arm();
    loop.take_due(fresh);
  });
  loop.take_due(fresh);
  require(fresh.size() == 1, "the arm gives one Task");
  const int before = runs.runs();
  fresh.front()();
  require(runs.runs() == before + 1, "an older Task has not taken its run, at the same deadline");
}

TEST(Timer, StaleTaskAgainstArm) { check_all<stale_task_against_arm>(1); }

// The worker frees the Timer's slot, and puts the third timer in it. Then the scheduler goes too.
void destruction_under_arm() {
  Count destroyed;
  std::optional<Service> timers;
  std::unique_ptr<Timer> timer;
  Witness third;
  Witness second([&] { timers->run_after(1ms, third.callback(1ms)); });
  Witness first([&] {
    timer.reset();
    timers->post(second.callback());
  });
  timers.emplace();
  timer = std::make_unique<Timer>(timers->make_timer(first.callback()));
  const Caller armer([&, &handle = *timer] {
    require(!handle.remaining(), "it is idle");  // see `Caller`
    if (choose(2) == 0) handle.arm(1h);
    require(handle.arm(), "the arm succeeds");
    destroyed.wait_for(1);
  });
  third.wait_for_runs(1);
  timers.reset();
  destroyed.add();
}

TEST(Timer, DestructionUnderArm) { check_at_random<destruction_under_arm>(2000); }

}  // namespace
}  // namespace model
