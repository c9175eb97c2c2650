// The clock reads and system calls that the common paths do without.

#include <gtest/gtest.h>

#include <belfry/belfry.hpp>
#include <chrono>

#include "work/meter.hpp"

namespace work {
namespace {

using namespace std::chrono_literals;

TEST(ClockReads, ACoarseAddOrArmMakesNone) {
  belfry::TimerService timers({.workers = 0, .wake_early = false});
  const auto reads_of = [&](const belfry::Schedule& schedule) {
    belfry::Timer timer = schedule.make_timer([] {});
    const auto add_and_arm = [&] {
      timers.cancel(schedule.run([] {}));
      timers.cancel(schedule.label("with a side block").run([] {}));
      timer.arm();
    };
    return calls_of(add_and_arm).clock_reads;
  };
  EXPECT_GE(reads_of(timers.after(1h)), 3);
  EXPECT_EQ(reads_of(timers.after(1h).coarse(10ms)), 0);
}

TEST(SystemCalls, ALoopsTurnMakesNoneWhileItsNextDeadlineStays) {
  belfry::TimerLoop loop;
  ASSERT_GE(loop.fd(), 0);
  const auto turn = [&](belfry::Duration timeout) {
    const belfry::TimerId request = loop.run_after(timeout, [] {});
    EXPECT_GT(loop.timeout_ms(), 0);
    EXPECT_EQ(loop.run_due(), 0U);
    loop.cancel(request);
  };
  loop.run_after(10s, [] {});
  EXPECT_GT(calls_of([&] { turn(30s); }).system_calls, 0);
  for (int i = 0; i < 100; ++i) EXPECT_EQ(calls_of([&] { turn(30s); }).system_calls, 0) << i;
  EXPECT_GT(calls_of([&] { turn(1s); }).system_calls, 0);
}

}  // namespace
}  // namespace work
