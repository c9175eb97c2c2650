// Coarse timers, which the timer thread stamps. It may stall at any step, while time passes.

#include <belfry/timer.hpp>
#include <chrono>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;

void linger() {
  dawdle(4);
  pass(choose(3) * 1ms);
}

// The last add may find the timer thread in a nap, at the end of its naps, or asleep for good.
void coarse_adds_against_stall() {
  Witness far;
  Witness first;
  Witness second;
  Witness third;
  Service timers(choose(2));
  const belfry::Schedule coarse = timers.after(4ms).coarse(2ms);
  timers.run_after(1h, far.callback(1h));
  linger();
  coarse.run(first.callback(4ms));
  linger();
  coarse.run(second.callback(4ms));
  first.wait_for_runs(1);
  linger();
  coarse.run(third.callback(4ms));
  second.wait_for_runs(1);
  third.wait_for_runs(1);
}

TEST(Coarse, AddsAgainstStall) { check_at_random<coarse_adds_against_stall>(2000); }

// An arm whose run comes early never gets one on time, and that leaves every thread blocked.
void coarse_arms_against_stall() {
  Count on_time;
  auto due = belfry::Duration::max();
  Witness runs([&] {
    if (elapsed() >= due) on_time.add();
  });
  Service timers(0);
  belfry::Timer timer = timers.after(10ms).coarse(2ms).make_timer(runs.callback(10ms));
  timer.arm();
  linger();
  if (choose(2) == 0) timer.disarm();
  due = elapsed() + 10ms;
  timer.arm();
  on_time.wait_for(1);
}

TEST(Coarse, ArmsAgainstStall) { check_at_random<coarse_arms_against_stall>(3000); }

void move_against_stamp() {
  Witness timer;
  Service timers(0);
  const belfry::TimerId id = timers.after(1h).coarse(10min).run(timer.callback(1ms));
  dawdle(4);
  require(timers.reset(id, 1ms), "a timer can be moved before, during and after its stamp");
  timer.wait_for_runs(1);
}

TEST(Coarse, MoveAgainstStamp) { check_at_random<move_against_stamp>(2000); }

}  // namespace
}  // namespace model
