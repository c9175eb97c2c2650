// Timers share the wake-ups of a busy loop. The clock here moves only when the host sleeps, so each
// run's lateness is exactly what the loop chose.

#include <gtest/gtest.h>

#include <algorithm>
#include <belfry/belfry.hpp>
#include <chrono>
#include <functional>

#include "step_counts/meter.hpp"

namespace work {
namespace {

using namespace std::chrono_literals;
using belfry::Duration;
using belfry::Priority;
using belfry::Schedule;

class SharedWakeups : public testing::Test {
 protected:
  static constexpr int crowd = 2000;
  static constexpr Duration gap = 10us;

  void add(const Schedule& schedule) {
    schedule.run([this](belfry::Tick& tick) {
      const Duration late = loop.now() - tick.deadline();
      EXPECT_GE(late.count(), 0);
      latest = std::max(latest, late);
      ++runs;
    });
  }

  /// The timers are added one `gap` apart, so they all have the same delay.
  void add_crowd(const Schedule& schedule) {
    for (int i = 0; i < crowd; ++i) {
      add(schedule);
      jump(CLOCK_MONOTONIC, gap);
    }
  }

  /// Sleeps for as long as `wait` says and takes a turn, until there have been so many runs.
  void serve(int count, const std::function<Duration()>& wait) {
    while (runs < count) {
      const Duration sleep = std::max(wait(), 0ns);
      if (sleep > 0ns && runs > 0) ++wakeups;
      jump(CLOCK_MONOTONIC, sleep);
      loop.run_due();
    }
  }

  void serve(int count) {
    serve(count, [this] { return loop.next_due().value(); });
  }

  void expect_each_on_time(const Schedule& schedule) {
    add_crowd(schedule);
    serve(crowd);
    EXPECT_EQ(latest.count(), 0);
  }

  /// Of a crowd that may wait so long.
  void expect_sharing(Duration allowed) const {
    EXPECT_LE(latest.count(), allowed.count());
    EXPECT_LE(wakeups, 2 * runs * gap / allowed + 10);
  }

  belfry::TimerLoop loop;
  Duration latest{};
  int runs = 0;
  int wakeups = 0;
};

TEST_F(SharedWakeups, TimersOfASecondWaitUpToAMillisecond) {
  add_crowd(loop.after(1s));
  serve(crowd);
  expect_sharing(1ms);
}

TEST_F(SharedWakeups, TimersOfAnHourWaitNoLongerThanAMillisecond) {
  add_crowd(loop.after(1h).priority(Priority::low));
  serve(crowd);
  expect_sharing(1ms);
}

TEST_F(SharedWakeups, ShorterTimersWaitAThousandthOfTheirDelay) {
  add_crowd(loop.after(200ms));
  serve(crowd);
  expect_sharing(200us);
}

TEST_F(SharedWakeups, HeartbeatsWaitAThousandthOfTheirPeriodInEachRound) {
  add_crowd(loop.every(500ms));
  serve(3 * crowd);
  expect_sharing(500us);
}

TEST_F(SharedWakeups, TheDescriptorsWakeupTimeSharesThemToo) {
  ASSERT_GE(loop.fd(), 0);
  add_crowd(loop.after(1s));
  while (loop.next_due() == 0ns) loop.run_due();
  loop.run_due();
  serve(crowd, [] { return time_to_wakeup(CLOCK_MONOTONIC).value_or(0ns); });
  expect_sharing(1ms);
}

TEST_F(SharedWakeups, ASlackOfZeroTurnsThemOff) { expect_each_on_time(loop.after(1s).slack(0ns)); }
TEST_F(SharedWakeups, PreciseTurnsThemOff) { expect_each_on_time(loop.after(1s).precise()); }

TEST_F(SharedWakeups, AHighPriorityTurnsThemOff) {
  expect_each_on_time(loop.after(1s).priority(Priority::high));
}

TEST_F(SharedWakeups, ACriticalPriorityTurnsThemOff) {
  expect_each_on_time(loop.after(1s).priority(Priority::critical));
}

TEST_F(SharedWakeups, ASlackThatIsNamedIsTheLimit) {
  add_crowd(loop.after(1h).slack(100us));
  serve(crowd);
  EXPECT_LE(latest.count(), Duration(100us).count());
}

TEST_F(SharedWakeups, APreciseTimerInACrowdIsOnTime) {
  add_crowd(loop.after(1s));
  int checked = 0;
  for (int i = 1; i <= 10; ++i) {
    loop.after(1s - i * 1503us).precise().run([&](belfry::Tick& tick) {
      EXPECT_EQ((loop.now() - tick.deadline()).count(), 0);
      ++checked;
    });
  }
  serve(crowd);
  EXPECT_EQ(checked, 10);
}

TEST_F(SharedWakeups, ALoneTimerIsOnTimeThoughTheLoopWasBusyBefore) {
  add_crowd(loop.after(1s));
  add(loop.after(2s));
  serve(crowd);
  latest = 0ns;
  serve(crowd + 1);
  EXPECT_EQ(latest.count(), 0);
}

TEST_F(SharedWakeups, TimersThatAreFurtherApartThanTheyMayWaitAreOnTime) {
  for (int i = 0; i < 20; ++i) add(loop.after(100ms + i * 300us));
  serve(20);
  EXPECT_EQ(latest.count(), 0);
}

TEST_F(SharedWakeups, TimersThatAreMillisecondsApartAreOnTime) {
  for (int i = 0; i < 20; ++i) add(loop.after(1s + i * 2100us));
  serve(20);
  EXPECT_EQ(latest.count(), 0);
}

}  // namespace
}  // namespace work
