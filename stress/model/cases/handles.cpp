// Groups and executors, and handles that outlive their scheduler.

#include <belfry/executor.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_group.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Schedule;
using belfry::Task;
using belfry::Timer;
using belfry::TimerGroup;
using belfry::TimerLoop;

void add_against_close() {
  Witness member;
  Undriven timers;
  TimerGroup group(timers);
  const Schedule schedule = timers.after(1h).in(group);
  together([&] { schedule.run(member.callback(1h)); }, [&] { group.close_and_wait(); });
  require(member.destroyed(), "an add that races a close is cancelled or refused");
  require(group.size() == 0 && timers.size() == 0, "nothing is left");
}

TEST(Group, AddAgainstClose) { check_all<add_against_close>(1); }

// A close can end a timer whose add has yet to send its command. No other timer may come to rely
// on that command: its sender would ring by the wrong slack or resolution.
void add_against_close_and_reuse() {
  Witness far;
  Witness member;
  Witness next;
  Service timers(0);
  TimerGroup group(timers);
  const bool coarse = choose(2) == 0;
  const Schedule lax = coarse ? timers.after(1h).coarse(1h) : timers.after(1h).slack(1h);
  const Schedule schedule = lax.in(group);
  timers.run_after(10min, far.callback(10min));
  together([&] { schedule.run(member.callback(1h)); },
           [&] {
             while (group.size() == 0) yield();
             group.close();
             timers.after(coarse ? 1ms : 0ms).coarse(1ms).run(next.callback());
             next.wait_for_runs(1);
           });
}

TEST(Group, AddAgainstCloseAndReuse) { check_at_random<add_against_close_and_reuse>(5000); }

// Nothing keeps a plain add's timer out of reach of inspect meanwhile.
void add_against_inspect_and_reuse() {
  Witness far;
  Witness found;
  Witness next;
  Service timers(0);
  const belfry::TimerId far_id = timers.run_after(10min, far.callback(10min));
  const auto cancel_others = [&](const belfry::TimerInfo& timer) {
    if (timer.id != far_id) timers.cancel(timer.id);
  };
  together([&] { timers.after(1h).slack(1h).run(found.callback(1h)); },
           [&] {
             while (timers.size() == 1) yield();
             timers.inspect(cancel_others);
             timers.post(next.callback());
             next.wait_for_runs(1);
           });
}

TEST(Inspect, AddAgainstCancelAndReuse) { check_at_random<add_against_inspect_and_reuse>(2000); }

void closes_against_run_that_adds() {
  Witness waiting;
  Witness added;
  std::optional<Witness::Callback> to_add(added.callback(1h));
  std::optional<Schedule> later;
  Witness running([&] { later->run(std::move(*to_add)); });
  TimerLoop loop(options());
  TimerGroup group(loop);
  later = loop.after(1h).in(group);
  later->run(waiting.callback(1h));
  later->after(0s).run(running.callback());
  std::size_t cancelled = 0;
  const auto close = [&] {
    const std::size_t count = group.close_and_wait();
    cancelled += count;
    require(running.destroyed() && waiting.destroyed(), "each close waits for every member");
    require(running.runs() == 0 || added.destroyed(), "and for one that a member adds");
  };
  together(take_one(loop), close, close);
  require(running.runs() == 1 ? cancelled == 1 || cancelled == 2 : cancelled == 2,
          "each member is counted once at most");
}

TEST(Group, ClosesAgainstRunThatAdds) { check_at_random<closes_against_run_that_adds>(4000); }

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
  for (unsigned turns = choose(4); turns > 0; --turns) yield();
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

// Whichever thread is last frees the engine. The latecomer has to borrow the spare record.
void handles_against_destruction() {
  Count enrolled;
  Count destroyed;
  Witness first;
  Witness second;
  std::optional<Undriven> timers(std::in_place);
  std::optional<TimerGroup> group(std::in_place, *timers);
  Timer early = timers->make_timer(first.callback());
  Timer late = timers->after(1h).in(*group).make_timer(second.callback());
  const Caller user([&] {
    early.arm(1h);
    enrolled.add();
    early.arm(1min);
    choose(2) == 0 ? early.disarm() : early.disarm_and_wait();
    early = {};
    require(first.destroyed(), "a handle waits for its timer, whoever ends it");
    destroyed.wait_for(1);
  });
  const Caller latecomer([&] {
    destroyed.wait_for(1);
    require(!late.arm(), "a Timer ends with its scheduler");
    late = {};
  });
  enrolled.wait_for(1);
  timers.reset();
  destroyed.add();
  group.reset();
}

TEST(Handle, AgainstDestruction) { check_at_random<handles_against_destruction>(3000); }

}  // namespace
}  // namespace model
