// set_interval changes the deadline and the interval as one. Against one other call, it must act as
// if it came first or last.

#include <algorithm>
#include <belfry/timer_loop.hpp>
#include <chrono>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Duration;
using belfry::From;
using belfry::TimerId;
using belfry::TimerLoop;

void new_interval_against_run() {
  Witness timer;
  TimerLoop loop(options());
  const auto repeat = choose(2) == 0 ? belfry::Repeat::skip_missed : belfry::Repeat::fixed_delay;
  const auto interval = choose(2) == 0 ? 6ms : 20ms;
  const TimerId id = loop.after(0s).every(10ms, repeat).run(timer.callback());
  together(take_one(loop), [&] { loop.set_interval(id, interval, From::start); });
  const auto expected = timer.runs() == 0 ? std::max(interval - 10ms, 0ms) : interval;
  require(loop.remaining(id) == expected, "one new interval after the last start");
}

TEST(Interval, AgainstRun) { check_at_random<new_interval_against_run>(2000); }

void new_interval_against_late_run() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.after(0s).every(10ms).run(timer.callback());
  pass(2ms);
  together(take_one(loop), [&] { loop.set_interval(id, 20ms, From::start); });
  require(loop.remaining(id) == (timer.runs() == 0 ? 8ms : 18ms), "the grid has the new period");
}

TEST(Interval, AgainstLateRun) { check_at_random<new_interval_against_late_run>(2000); }

void new_interval_against_another() {
  Undriven timers;
  const TimerId id = timers.run_after(10s, [] {});
  pass(4s);
  together([&] { timers.set_interval(id, 1h, From::start); },
           [&] { timers.set_interval(id, 20s, From::start); });
  const auto left = timers.remaining(id);
  timers.refresh(id);
  require(timers.remaining(id) == left.value_or(0s) + 4s, "the start stays where it was");
}

TEST(Interval, AgainstAnother) { check_all<new_interval_against_another>(2); }

void new_interval_behind_another() {
  Undriven timers;
  const TimerId id = timers.run_after(1h, [] {});
  together([&] { timers.set_interval(id, 10s); },
           [&] {
             step();
             pass(1s);
             timers.set_interval(id, 10s);
           });
  require(timers.remaining(id) == 10s, "the later call counts from its own time");
}

TEST(Interval, BehindAnother) { check_all<new_interval_behind_another>(1); }

void new_interval_against_reset() {
  Undriven timers;
  const TimerId id = timers.run_after(10s, [] {});
  const Duration delay = choose(2) == 0 ? 1s : 1h;
  together([&] { timers.set_interval(id, 20s, From::start); }, [&] { timers.reset(id, delay); });
  const auto left = timers.remaining(id);
  require(left == delay || left == delay + 10s, "a reset is not lost");
}

TEST(Interval, AgainstReset) { check_all<new_interval_against_reset>(2); }

void new_interval_against_refresh() {
  Undriven timers;
  const TimerId id = timers.run_after(10s, [] {});
  if (choose(2) == 0) timers.reset(id, Duration::max());
  const auto interval = choose(2) == 0 ? 6s : 20s;
  pass(1s);
  together(
      [&] {
        step();
        pass(1ms);
        timers.set_interval(id, interval, From::start);
      },
      [&] { timers.refresh(id); });
  const Duration left = timers.remaining(id).value_or(0s);
  require(interval - 1ms <= left && left <= interval, "one new interval after the refresh");
}

TEST(Interval, AgainstRefresh) { check_all<new_interval_against_refresh>(2); }

void new_interval_against_refresh_to_the_same_deadline() {
  Undriven timers;
  const TimerId id = timers.run_after(10s, [] {});
  pass(4s);
  together([&] { timers.set_interval(id, 6s, From::start); }, [&] { timers.refresh(id); });
  const auto left = timers.remaining(id);
  require(left == 6s, "one new interval after the refresh");
}

TEST(Interval, AgainstRefreshToTheSameDeadline) {
  check_all<new_interval_against_refresh_to_the_same_deadline>(2);
}

void refused_interval_against_last_run() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.run_after(1h, timer.callback());
  bool taken = false;
  together([&] { taken = loop.set_interval(id, 0s); },
           [&] {
             loop.refresh(id);
             loop.run_due();
           });
  require(taken, "an interval that is refused has made nothing due");
}

TEST(Interval, AgainstLastRun) { check_at_random<refused_interval_against_last_run>(2000); }

// The frozen call may have claimed the spare cell. It may also write it long after, when the slot
// holds another timer, whose first interval is in that cell.
void new_interval_beside_frozen_one() {
  constexpr Duration too_long_for_a_slot = 40h + 1ns;
  Undriven timers;
  const TimerId first = timers.run_after(10s, [] {});
  TimerId id = first;
  Duration interval = 20s;
  {
    const Frozen other(12, [&] { timers.refresh(first); }, [&] { timers.set_interval(first, 1h); });
    if (choose(2) == 0) {
      require(timers.set_interval(id, interval), "a frozen call blocks no other");
    } else {
      timers.cancel(id);
      id = timers.run_after(interval = too_long_for_a_slot, [] {});
    }
    require(timers.refresh(id) && timers.remaining(id) == interval, "the later call holds");
  }
  const auto left = timers.remaining(id);
  require(left == interval || (id == first && left == 1h), "one of the two calls is the last");
  require(timers.refresh(id) && timers.remaining(id) == left, "its interval goes with it");
}

TEST(Interval, BesideFrozenOne) { check_all<new_interval_beside_frozen_one>(0); }

// During a run with a fixed delay, `remaining` is the interval, and no transition checks it.
void remaining_against_reuse_of_cell() {
  TimerLoop loop(options());
  TimerId id;
  id = loop.after(0s).every(1s, belfry::Repeat::fixed_delay).run([&] {
    loop.set_interval(id, 2s, From::start);
    loop.set_interval(id, 3s, From::start);
    loop.set_interval(id, 4s, From::start);
    together(
        [&] {
          const Duration first = loop.remaining(id).value_or(0s);
          require(first >= 4s && first <= loop.remaining(id), "no interval shows ahead of time");
        },
        [&] {
          loop.set_interval(id, 5s, From::start);
          loop.set_interval(id, 6s, From::start);
        });
  });
  require(loop.run_due() == 1, "the timer runs");
}

TEST(Interval, RemainingAgainstReuseOfCell) { check_all<remaining_against_reuse_of_cell>(2); }

}  // namespace
}  // namespace model
