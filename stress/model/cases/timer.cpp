// A Timer's arm and disarm, against its runs and the end of its handle.

#include <array>
#include <atomic>
#include <belfry/timer.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>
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
    if (choose(2) == 0) handle.arm(1h);
    require(handle.arm(), "the arm succeeds");
    destroyed.wait_for(1);
  });
  third.wait_for_runs(1);
  timers.reset();
  destroyed.add();
}

TEST(Timer, DestructionUnderArm) { check_at_random<destruction_under_arm>(2000); }

// The write is relaxed, so only arm_within can carry it to the run that is just starting.
void arm_within_against_start() {
  Word written(0);
  bool flushed = false;
  TimerLoop loop(options());
  const belfry::Schedule once = loop.after(0s);
  const std::array schedules{once, once.every(1h), once.every(1h, belfry::Repeat::fixed_delay)};
  Timer timer = schedules.at(choose(schedules.size())).make_timer([&] {
    flushed = written.load(std::memory_order_relaxed, true, Place()) == 1;
  });
  timer.arm();
  together(take_one(loop), [&] {
    written.store(1, std::memory_order_relaxed, Place());
    require(timer.arm_within(5ms), "a Timer can be armed at any step of a run");
  });
  pass(5ms);
  loop.run_due();
  require(flushed, "a run within the delay sees what was written before the call");
}

TEST(Timer, ArmWithinAgainstStart) { check_all<arm_within_against_start>(2); }

// The run that arm_within promises is a new one, or else the next of a short period.
void arm_within_against_tick() {
  Count started;
  Plain<int> runs;
  TimerLoop loop(options());
  const belfry::Schedule once = loop.after(0s);
  const std::array schedules{once, once.every(1h), once.every(2ms),
                             once.every(1h, belfry::Repeat::fixed_delay)};
  const std::array<std::optional<belfry::Duration>, 3> delays{std::nullopt, 1ms, 1h};
  const std::optional<belfry::Duration> again = delays.at(choose(delays.size()));
  const bool stops = choose(2) == 0;
  Timer timer = schedules.at(choose(schedules.size())).make_timer([&](belfry::Tick& tick) {
    runs.set(runs.get() + 1);
    if (tick.count() > 1) return;
    started.add();
    if (again) require(tick.again(*again), "a run can arm its Timer");
    if (stops) tick.stop();
  });
  timer.arm();
  together(take_one(loop), [&] {
    started.wait_for(1);
    require(timer.arm_within(5ms), "a Timer can be armed at any step of a run");
  });
  const belfry::Duration longest = again == 1ms && !stops ? 1ms : 5ms;
  require(timer.remaining().value_or(1h) <= longest, "a Tick can only make that run sooner");
  pass(longest);
  loop.run_due();
  require(runs.get() == 2, "the promised run comes");
}

TEST(Timer, ArmWithinAgainstTick) { check_all<arm_within_against_tick>(1); }

// The timer goes out twice with the same deadline. Dropping the first Task must not skip the
// second.
void dropped_task_against_move() {
  Witness timer;
  TimerLoop loop(options());
  const belfry::TimerId id = loop.post(timer.callback());
  std::optional stale(take_one(loop));
  std::vector<belfry::Task> fresh;
  together([&] { stale.reset(); },
           [&] {
             if (loop.reset(id, 0s)) fresh.push_back(take_one(loop));
           });
  for (const belfry::Task& task : fresh) task();
  require(std::cmp_equal(timer.runs(), fresh.size()), "a stale Task does nothing");
}

TEST(Timer, DroppedTaskAgainstMove) { check_all<dropped_task_against_move>(1); }

}  // namespace
}  // namespace model
