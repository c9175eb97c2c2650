// Calendars, against a correction of the wall clock and an arm() that throws.

#include <belfry/timer.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <optional>
#include <utility>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::WallTime;

constexpr auto clock_error = 24h * 365;

/// Sets the date wrong. While it is, the calendar's times are far off, but perhaps for its first.
belfry::Schedule wrong_calendar(belfry::Scheduler& timers, Plain<int>& asks) {
  const WallTime wrong = timers.now<std::chrono::system_clock>() + clock_error / 2;
  step_wall_clock(clock_error);
  return timers.calendar([&asks, wrong, near = choose(2)](WallTime after) {
    const int before = asks.get();
    step();
    asks.set(before + 1);
    return std::optional(after + (after < wrong || std::cmp_less(before, near) ? 1ms : 24h));
  });
}

void correction_against_add_and_run() {
  Plain<int> asks;
  Count on_the_right_date;
  Service timers(choose(2));
  const WallTime wrong = timers.now<std::chrono::system_clock>() + clock_error / 2;
  const belfry::Schedule schedule = wrong_calendar(timers, asks);
  const Caller corrector([] {
    dawdle(32);
    step_wall_clock(-clock_error);
  });
  schedule.run([&] {
    if (timers.now<std::chrono::system_clock>() < wrong) on_the_right_date.add();
  });
  on_the_right_date.wait_for(1);
  timers.stop();
}

TEST(Calendar, CorrectionAgainstAddAndRun) {
  check_at_random<correction_against_add_and_run>(3000);
}

void correction_against_cancel_and_wait() {
  Plain<int> asks;
  Witness timer;
  Service timers(choose(2));
  const belfry::TimerId id = wrong_calendar(timers, asks).run(timer.callback());
  dawdle(16);
  step_wall_clock(-clock_error);
  dawdle(8);
  timers.cancel_and_wait(id);
  asks.set(0);  // a race, if the calendar is still being asked
  require(timer.destroyed(), "cancel_and_wait returns after the destruction");
}

TEST(Calendar, CorrectionAgainstCancelAndWait) {
  check_at_random<correction_against_cancel_and_wait>(2000);
}

struct Slip {};

void require_slip(belfry::Timer& timer) {
  try {
    timer.arm();
  } catch (const Slip&) {
    return;
  }
  require(false, "arm() throws what its calendar does");
}

// The runner may find the calendar in use, and leave its question to the arm().
void throwing_arm_against_finish() {
  Count started;
  Count asking;
  bool slips = false;
  belfry::TimerLoop loop(options());
  const auto calendar = [&](WallTime after) {
    if (!std::exchange(slips, false)) return std::optional(after + 1s);
    asking.add();
    step();
    throw Slip{};
  };
  belfry::Timer timer = loop.calendar(calendar).make_timer([&] {
    started.add();
    asking.wait_for(1);
  });
  timer.arm(0s);
  together(take_one(loop), [&] {
    started.wait_for(1);
    slips = true;
    require_slip(timer);
  });
  require(timer.remaining() == 1s, "the calendar goes on as if arm() had not been called");
  pass(1s);
  require(loop.run_due() == 1, "its next run comes");
}

TEST(Calendar, ThrowingArmAgainstFinish) { check_all<throwing_arm_against_finish>(2); }

// So may the timer thread. If nobody answers it, the run stays a year away.
void throwing_arm_against_correction() {
  Witness runs;
  bool slips = false;
  Service timers(0);
  const WallTime wrong = timers.now<std::chrono::system_clock>() + clock_error / 2;
  step_wall_clock(clock_error);
  const auto calendar = [&](WallTime after) {
    if (!std::exchange(slips, false)) return std::optional(after + (after < wrong ? 1ms : 24h));
    step_wall_clock(-clock_error);
    dawdle(64);
    throw Slip{};
  };
  belfry::Timer timer = timers.calendar(calendar).make_timer(runs.callback());
  timer.arm();
  dawdle(32);
  slips = true;
  require_slip(timer);
  runs.wait_for_runs(1);
  timers.stop();
}

TEST(Calendar, ThrowingArmAgainstCorrection) {
  check_at_random<throwing_arm_against_correction>(2000);
}

}  // namespace
}  // namespace model
