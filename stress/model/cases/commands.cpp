// How a change reaches the timer thread: queued deadlines, commands that another timer sent, and
// the local queue.

#include <belfry/timer_loop.hpp>
#include <chrono>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Priority;
using belfry::TimerId;
using belfry::TimerLoop;

// The far timer's command may wait in the queue until the earliest queued deadline, as it wakes
// nobody.
void queued_deadline_against_sleep() {
  Witness near;
  Witness far;
  Service timers(0);
  timers.run_after(1ms, near.callback(1ms));
  dawdle(32);
  timers.run_after(choose(2) == 0 ? 2ms : 1s, far.callback(2ms));
  far.wait_for_runs(1);
}

TEST(QueuedDeadlines, AgainstSleep) { check_at_random<queued_deadline_against_sleep>(2000); }

// The later timer's command is the more urgent, so it is read first. The other waits behind more
// commands than a batch takes.
void queued_deadline_against_order() {
  Witness earlier;
  Witness later(
      [&] { require(earlier.runs() == 1, "runs start in the order that they came due"); });
  Service timers(choose(2));
  for (unsigned count = choose(3); count > 0; --count) timers.run_after(1h, [] {});
  timers.run_after(100ms, earlier.callback(100ms));
  pass(99ms);
  timers.run_after(2ms, later.callback(2ms));
  pass(2ms);
  later.wait_for_runs(1);
}

TEST(QueuedDeadlines, AgainstOrder) { check_at_random<queued_deadline_against_order>(2000); }

// The add finds the cancel's command in the queue, or being read, or gone.
void inherited_command_against_reading() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.run_after(2h, [] {});
  together([&] { loop.run_due(); },
           [&] {
             loop.cancel(id);
             loop.run_after(1h, timer.callback(1h));
           });
  pass(1h);
  require(loop.run_due() == 1, "a timer that relies on an older command is inserted");
}

TEST(Inherited, CommandAgainstReading) { check_all<inherited_command_against_reading>(1); }

// The slot has a far command, and gets a near one while the loop reads that. Once the loop is done,
// the slot must not seem to have either.
void second_queue_class_against_reading() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.run_after(2h, [] {});
  together([&] { loop.run_due(); }, [&] { loop.reset(id, 1ms); });
  pass(1ms);
  require(loop.run_due() == 1, "the moved timer runs, which leaves no node for the slot");
  loop.run_after(1h, timer.callback(1h));
  pass(1h);
  require(loop.run_due() == 1, "no timer relies on a command that has been read");
}

TEST(Inherited, SecondQueueClassAgainstReading) {
  check_all<second_queue_class_against_reading>(1);
}

// The first post relies on a command of a higher priority, which also has to carry its queued
// deadline.
void inherited_command_against_order() {
  Witness first;
  Witness second([&] { require(first.runs() == 1, "one thread's posts run in order"); });
  Service timers(choose(2));
  const belfry::Schedule urgent = timers.after(1h).priority(Priority::high);
  for (unsigned count = choose(3); count > 0; --count) urgent.run([] {});
  timers.cancel(urgent.run([] {}));
  timers.post(first.callback());
  pass(1ns);
  timers.post(second.callback());
  second.wait_for_runs(1);
}

TEST(Inherited, CommandAgainstOrder) { check_at_random<inherited_command_against_order>(2000); }

// A cancel from inspect can end a timer whose add has yet to send its command.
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

TEST(Inherited, AddAgainstInspectAndReuse) { check_at_random<add_against_inspect_and_reuse>(2000); }

// The holder of the permit sends a command, while a second thread takes over the loop and sleeps.
void push_against_withdrawal() {
  Witness timer;
  TimerLoop loop(options());
  static_cast<void>(loop.fd());
  loop.run_due();
  const Caller newcomer([&] { serve_one(loop); });
  loop.post(timer.callback());
}

TEST(LocalQueue, PushAgainstWithdrawal) { check_at_random<push_against_withdrawal>(5000); }

// The holder's permit goes with its thread state, just as a second thread comes to withdraw it.
void exit_against_withdrawal() {
  Witness timer;
  TimerLoop loop(options());
  static_cast<void>(loop.fd());
  Count driven;
  together(
      [&] {
        loop.run_due();
        loop.post(timer.callback());
        driven.add();
      },
      [&] {
        driven.wait_for(1);
        dawdle(8);
        serve_one(loop);
      });
}

TEST(LocalQueue, ExitAgainstWithdrawal) { check_at_random<exit_against_withdrawal>(1000); }

}  // namespace
}  // namespace model
