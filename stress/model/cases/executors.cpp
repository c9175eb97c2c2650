// The timer thread pins a timer while it calls that timer's Executor.

#include <belfry/executor.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_group.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <memory>
#include <utility>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Task;
using belfry::Timer;
using belfry::TimerGroup;
using belfry::TimerLoop;

/// Runs the Task, or drops it, and then uses what the waiter will go on to use.
auto submit_using(Plain<bool>& resource, Witness& life) {
  return [&resource, runs = choose(2) == 0, alive = life.callback()](Task task) {
    if (runs) task();
    task = {};
    step();
    resource.set(true);
  };
}

void cancel_and_wait_against_submit() {
  Plain<bool> resource;
  Witness executor;
  Witness timer;
  TimerLoop loop(options());
  const auto id = loop.after(0s).via(submit_using(resource, executor)).run(timer.callback());
  together([&] { loop.run_due(); },
           [&] {
             loop.cancel_and_wait(id);
             resource.set(false);
             require(timer.destroyed() && executor.destroyed(), "the Executor is released");
           });
}

TEST(Executor, CancelAndWaitAgainstSubmit) { check_all<cancel_and_wait_against_submit>(1); }

void any_wait_against_submit() {
  Plain<bool> resource;
  Witness executor;
  Witness runs;
  Service timers(0);
  TimerGroup group(timers);
  Timer timer =
      timers.after(0s).in(group).via(submit_using(resource, executor)).make_timer(runs.callback());
  timer.arm();
  dawdle(4);
  const unsigned way = choose(4);
  if (way == 0) timer.disarm_and_wait();
  if (way == 1) timer = {};
  if (way == 2) group.close_and_wait();
  if (way == 3) timers.stop();
  resource.set(false);
  require(executor.destroyed() == (way != 0), "the Executor is released when the timer ends");
}

TEST(Executor, AnyWaitAgainstSubmit) { check_at_random<any_wait_against_submit>(4000); }

// Whichever thread releases the Executor must not wait for itself.
void release_that_waits_against_cancel() {
  bool released = false;
  belfry::TimerId id;
  TimerLoop loop(options());
  const auto wait_for_timer = [&](bool* flag) {
    loop.cancel_and_wait(id);
    *flag = true;
  };
  id = loop.after(0s)
           .via([owner = std::shared_ptr<bool>(&released, wait_for_timer)](const Task&) { step(); })
           .run([] {});
  together([&] { loop.run_due(); }, [&] { loop.cancel(id); });
  require(released, "the Executor is released");
}

TEST(Executor, ReleaseThatWaitsAgainstCancel) {
  check_at_random<release_that_waits_against_cancel>(6000);
}

void cancel_beside_blocked_submit() {
  Count entered;
  Count cancelled;
  Witness timer;
  TimerLoop loop(options());
  const auto submit = [&](const Task& task) {
    entered.add();
    cancelled.wait_for(1);
    task();
  };
  const auto id = loop.after(0s).via(submit).run(timer.callback());
  together([&] { loop.run_due(); },
           [&] {
             entered.wait_for(1);
             require(loop.cancel(id) == belfry::CancelResult::cancelled, "until it is called");
             cancelled.add();
           });
  require(timer.runs() == 0, "the Task of a cancelled timer does nothing");
}

TEST(Executor, CancelBesideBlockedSubmit) { check_all<cancel_beside_blocked_submit>(1); }

// The runner or the canceller ends the timer, and either it or the timer thread frees the slot.
void pin_against_run_cancel_and_wait() {
  Witness executor;
  Witness timer;
  Witness next;
  Count submitted;
  Plain<bool> resource;
  Task handed;
  TimerLoop loop(options());
  auto submit = [&, alive = executor.callback()](Task task) {
    handed = std::move(task);
    submitted.add();
    step();
    require(!executor.destroyed(), "an Executor outlives its submit");
    resource.set(true);
  };
  const belfry::Schedule first = choose(2) == 0 ? loop.after(0s) : loop.after(0s).every(1h);
  const auto id = first.via(std::move(submit)).run(timer.callback());
  const auto once_submitted = [&](auto body) {
    return [&, body] {
      submitted.wait_for(1);
      body();
    };
  };
  together([&] { loop.run_due(); }, once_submitted([&] { handed(); }), once_submitted([&] {
             loop.cancel(id);
             loop.run_after(1ms, next.callback(1ms));
           }),
           once_submitted([&] {
             loop.cancel_and_wait(id);
             resource.set(false);
             require(timer.destroyed() && executor.destroyed(), "the wait outlasts the pin");
           }));
  pass(1ms);
  require(loop.run_due() == 1 && loop.size() == 0, "the slot's next timer is unharmed");
}

TEST(Executor, PinAgainstRunCancelAndWait) {
  check_at_random<pin_against_run_cancel_and_wait>(2000);
}

}  // namespace
}  // namespace model
