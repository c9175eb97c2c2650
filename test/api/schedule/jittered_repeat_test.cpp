// Jitter delays the runs of a repeating timer, and costs it none.

#include <cstdint>

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class JitteredRepeats : public OnVirtualTime {
 protected:
  /// Each of the first `count` multiples of `period` gets a run of its own, within the jitter.
  void expect_a_run_for_each_point(const Schedule& schedule, int count, Duration period,
                                   Duration jitter, Duration job = 0s) {
    schedule.jitter(jitter).at_most(static_cast<std::uint64_t>(count)).run([&](Tick& tick) {
      runs.push_back(elapsed());
      missed += tick.missed();
      timers.stall(job);
    });
    timers.advance(count * period + jitter + job);
    ASSERT_EQ(std::ssize(runs), count);
    Duration point = 0s;
    for (const Duration run : runs) {
      point += period;
      ASSERT_GE(run, point);
      ASSERT_LE(run, point + jitter + job);
    }
    EXPECT_EQ(missed, 0U);
    EXPECT_EQ(timers.stats().missed, 0U);
  }

  Schedule hourly() { return timers.calendar(on_the_hour); }

  std::uint64_t missed = 0;
};

TEST_F(JitteredRepeats, OfTwoPeriodsSkipNoPoint) {
  expect_a_run_for_each_point(timers.every(100ms), 1000, 100ms, 200ms);
}

TEST_F(JitteredRepeats, OfManyPeriodsWaitForTheRunBeforeAndSkipNoPoint) {
  expect_a_run_for_each_point(timers.every(100ms), 1000, 100ms, 2s);
}

TEST_F(JitteredRepeats, UnderCatchUpReportNoPointAsMissed) {
  expect_a_run_for_each_point(timers.every(100ms, Repeat::catch_up), 1000, 100ms, 200ms);
}

TEST_F(JitteredRepeats, WithAJobThatEndsPastTheNextPointSkipNone) {
  expect_a_run_for_each_point(timers.every(100ms), 1000, 100ms, 150ms, 20ms);
}

TEST_F(JitteredRepeats, WithAJobThatEndsPastACalendarsNextTimeSkipNone) {
  expect_a_run_for_each_point(hourly(), 1000, 1h, 50min, 20min);
}

TEST_F(JitteredRepeats, LongerThanACalendarsStepSkipNoTime) {
  expect_a_run_for_each_point(hourly(), 1000, 1h, 5h);
}

TEST_F(JitteredRepeats, StillSkipAndCountThePointsThatAStallPassed) {
  const TimerId id = timers.every(1s).jitter(3s).run([&](Tick& tick) { missed += tick.missed(); });
  timers.stall(*timers.remaining(id) + 100s);
  timers.advance(0s);
  EXPECT_GE(missed, 97U);
  EXPECT_LE(missed, 100U);
  EXPECT_EQ(timers.stats().missed, missed);
}

TEST_F(JitteredRepeats, StillSkipTheTimesOfACalendarThatASuspendPassed) {
  hourly().jitter(10min).run(record());
  timers.suspend(100h + 30min);
  EXPECT_EQ(timers.advance(0s), 1U);
  EXPECT_EQ(timers.advance(40min), 1U);
}

}  // namespace
}  // namespace belfry::test
