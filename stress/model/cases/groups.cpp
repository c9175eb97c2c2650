// A group's members join, leave and are cancelled by a close.

#include <belfry/timer_group.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Schedule;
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
// on that command: its sender would wake the timer thread by the wrong slack or resolution.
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

TEST(Group, AddAgainstCloseAndReuse) { check_at_random<add_against_close_and_reuse>(2000); }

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

// The member ends on the timer thread, while the frozen add may have the group's lock.
void leave_beside_frozen_add() {
  Witness leaver;
  Witness joiner;
  Witness other;
  TimerLoop loop(options());
  TimerGroup group(loop);
  const Schedule schedule = loop.after(1h).in(group);
  const Schedule due = schedule.after(0s);
  (choose(2) == 0 ? due : due.via([](const belfry::Task& task) { task(); })).run(leaver.callback());
  loop.post(other.callback());
  {
    const Frozen adder(
        24, [&] { loop.cancel(schedule.run([] {})); }, [&] { schedule.run(joiner.callback(1h)); });
    require(loop.run_due() == 2 && leaver.destroyed(), "the timer thread waits for no producer");
  }
  require(group.size() == 1, "only the new member is left");
  require(group.close_and_wait() == 1 && joiner.destroyed(), "a close finds it, and returns");
}

TEST(Group, LeaveBesideFrozenAdd) { check_all<leave_beside_frozen_add>(0); }

// A side block that is given back too soon goes to the next member, and that ties the list in a
// knot.
void leaves_against_joins_and_close() {
  Witness first;
  Witness second;
  Witness last;
  Undriven timers;
  TimerGroup group(timers);
  const Schedule schedule = timers.after(1h).in(group);
  const auto come_and_go = [&](Witness& member) {
    timers.cancel(schedule.run([] {}));
    schedule.run(member.callback(1h));
  };
  schedule.run(last.callback(1h));
  together([&] { come_and_go(first); }, [&] { come_and_go(second); },
           [&] {
             for (unsigned looks = choose(8); looks > 0; --looks)
               require(group.size() >= 1, "a member that stays is always counted");
             group.close_and_wait();
             require(last.destroyed(), "a close finds every member");
           });
  require(first.destroyed() && second.destroyed() && timers.size() == 0, "nothing is left");
}

TEST(Group, LeavesAgainstJoinsAndClose) { check_at_random<leaves_against_joins_and_close>(2000); }

}  // namespace
}  // namespace model
