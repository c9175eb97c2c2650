// A call that has returned must take effect, even if it changed a state whose author is frozen and
// has not notified the timer thread. A run that is lost leaves every thread blocked.

#include <belfry/timer.hpp>
#include <belfry/timer_group.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Timer;
using belfry::TimerLoop;

/// Each of these leaves a near deadline, sooner or later than the frozen call's.
void any_call_that_must_run(TimerLoop& loop, Timer& timer) {
  switch (choose(5)) {
    case 0:
      return void(timer.arm(1ms));
    case 1:
      return void(timer.arm(5ms));
    case 2:
      return void(timer.arm_within(5ms));
    case 3:
      return void(loop.reset(timer.id(), 5ms) || timer.arm(5ms));
    default:
      timer = {};
      return void(loop.run_after(5ms, [] {}));  // in the same slot
  }
}

void call_beside_frozen_arm() {
  TimerLoop loop(options());
  const belfry::Schedule plain = loop.after(3ms);
  Timer timer = (choose(2) == 0 ? plain : plain.coarse(1ms)).make_timer([] {});
  const unsigned before = choose(3);
  if (before > 0) timer.arm(before == 1 ? 2ms : 1h);
  static_cast<void>(loop.fd());
  const Frozen other(28, [&] { loop.cancel(loop.post([] {})); }, [&] { timer.arm(); });
  if (choose(2) == 0) static_cast<void>(loop.run_due());
  any_call_that_must_run(loop, timer);
  serve_one(loop);
}

TEST(Helping, CallBesideFrozenArm) { check_all<call_beside_frozen_arm>(0); }

// The second arm helps the first, and may be frozen too. The third is quiet if it finds
// `registered`.
void arm_beside_frozen_helper() {
  TimerLoop loop(options());
  Timer timer = loop.make_timer([] {});
  static_cast<void>(loop.fd());
  const auto register_thread = [&] { const belfry::TimerGroup engine_reference(loop); };
  const Frozen author(12, register_thread, [&] { timer.arm(1ms); });
  const Frozen helper(24, register_thread, [&] { timer.arm(2ms); });
  require(timer.arm(3ms), "a frozen call blocks no other");
  serve_one(loop);
}

TEST(Helping, ArmBesideFrozenHelper) { check_at_random<arm_beside_frozen_helper>(2000); }

// The timer thread is at work too. The second arm is a postponement, and the third a quiet one.
void arms_beside_frozen_disarm_and_arm() {
  Count on_time;
  auto due = belfry::Duration::max();
  Service timers(choose(2));
  timers.run_after(10min, [] {});
  Timer timer = timers.make_timer([&] {
    if (elapsed() >= due) on_time.add();
  });
  const Frozen other(
      40, [&] { timer.arm(1h); },
      [&] {
        if (choose(2) == 0) timer.disarm();
        timer.arm(1ms);
      });
  for (unsigned count = 1 + choose(3); count > 0; --count) {
    const belfry::Duration delay = 10ms - count * 2ms;
    if (count == 1) due = elapsed() + delay;
    require(timer.arm(delay), "a frozen call blocks no other");
  }
  on_time.wait_for(1);
}

TEST(Helping, ArmsBesideFrozenDisarmAndArm) {
  check_at_random<arms_beside_frozen_disarm_and_arm>(3000);
}

}  // namespace
}  // namespace model
