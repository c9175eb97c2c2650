#include <cstdint>
#include <vector>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

class Repeating : public OnVirtualTime {
 protected:
  using Numbers = std::vector<std::uint64_t>;

  /// A callback that records what each run is told, and takes `cost`.
  std::function<void(Tick&)> observe(Duration cost = 0s) {
    return [this, cost](Tick& tick) {
      runs.push_back(elapsed());
      deadlines.push_back(tick.deadline() - start);
      missed.push_back(tick.missed());
      timers.stall(cost);
    };
  }

  Times deadlines;
  Numbers missed;
};

TEST_F(Repeating, LateStartsDoNotDriftTheGrid) {
  timers.run_every(1ms, observe());
  timers.stall(200us);
  for (std::size_t n = 1; n <= 1000; ++n) {
    timers.stall(1ms);
    ASSERT_EQ(timers.advance(0s), 1U);
    ASSERT_EQ(deadlines.back(), n * 1ms);
    ASSERT_EQ(runs.back(), n * 1ms + 200us);
  }
}

TEST_F(Repeating, AfterAPauseOneRunStandsForAllThatWereMissed) {
  timers.run_every(10ms, observe());
  timers.stall(1003ms);
  timers.advance(20ms);
  EXPECT_EQ(runs, (Times{1003ms, 1010ms, 1020ms}));
  EXPECT_EQ(deadlines, (Times{10ms, 1010ms, 1020ms}));
  EXPECT_EQ(missed, (Numbers{99, 0, 0}));
  EXPECT_EQ(timers.stats().missed, 99U);
}

TEST_F(Repeating, SkipMissedIsTheBuildersDefault) {
  timers.every(1s).run(record());
  timers.after(1s).every(1s).run(record());
  timers.stall(5s);
  EXPECT_EQ(timers.advance(0s), 2U);
}

TEST_F(Repeating, CatchUpMakesUpEveryMissedRun) {
  timers.every(10ms, Repeat::catch_up).run(observe());
  timers.stall(35ms);
  timers.advance(10ms);
  EXPECT_EQ(runs, (Times{35ms, 35ms, 35ms, 40ms}));
  EXPECT_EQ(deadlines, (Times{10ms, 20ms, 30ms, 40ms}));
  EXPECT_EQ(missed, (Numbers{2, 1, 0, 0}));
  EXPECT_EQ(timers.stats().missed, 0U);
}

TEST_F(Repeating, FixedDelayCountsFromTheEndOfEachRun) {
  timers.every(10ms, Repeat::fixed_delay).run(observe(25ms));
  timers.advance(100ms);
  EXPECT_EQ(runs, (Times{10ms, 45ms, 80ms}));
  EXPECT_EQ(missed, (Numbers{0, 0, 0}));
}

TEST_F(Repeating, ASlowCallbackBuildsNoBacklog) {
  const TimerId id = timers.run_every(1ms, observe(20ms));
  timers.advance(50ms);
  EXPECT_EQ(runs, (Times{1ms, 21ms, 41ms, 61ms}));
  EXPECT_EQ(missed, (Numbers{0, 19, 19, 19}));
  EXPECT_EQ(timers.cancel(id), CancelResult::cancelled);
}

TEST_F(Repeating, AtMostCountsRunsAndNotMissedPoints) {
  timers.every(1s).at_most(3).run(record());
  timers.stall(10s);
  timers.advance(1min);
  EXPECT_EQ(runs, (Times{10s, 11s, 12s}));
  EXPECT_EQ(timers.size(), 0U);
}

TEST_F(Repeating, AFirstRunInThePastKeepsItsGrid) {
  timers.at(start - 25s).every(10s).run(record());
  timers.advance(20s);
  EXPECT_EQ(runs, (Times{0s, 5s, 15s}));
}

TEST_F(Repeating, AnEndlessPeriodRunsOnlyItsFirstRun) {
  timers.after(1s).every(infinite).run(record());
  timers.after(2s).every(Duration::max(), Repeat::fixed_delay).run(record());
  timers.advance(infinite);
  EXPECT_EQ(runs, (Times{1s, 2s}));
  EXPECT_EQ(timers.size(), 2U);
}

TEST_P(EveryDriver, EachRunIsDueExactlyOnTheGrid) {
  std::vector<TimePoint> deadlines;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  const TimerId id = timers.every(1ms, Repeat::catch_up).at_most(10).run([&](Tick& tick) {
    EXPECT_GE(timers.now(), tick.deadline());
    deadlines.push_back(tick.deadline());
    driver.be_slow(200us);
  });
  driver.run_all();
  ASSERT_EQ(deadlines.size(), 10U);
  for (int n = 0; n < 10; ++n)
    EXPECT_EQ(deadlines[static_cast<std::size_t>(n)], deadlines[0] + n * 1ms);
  EXPECT_FALSE(timers.remaining(id));
}

TEST(RepeatingOnAPool, RunsNeverOverlapAndLeaveNoBacklog) {
  Count inside = 0;
  TimerService timers({.workers = 4});
  timers.every(1ms).at_most(4).run([&](Tick& tick) {
    EXPECT_EQ(++inside, 1);
    EXPECT_GE(tick.missed(), tick.count() == 1 ? 0U : 19U);
    let_time_pass(20ms);
    --inside;
  });
  eventually([&] { return timers.size() == 0; });
  timers.stop();
  EXPECT_EQ(timers.stats().runs, 4U);
}

}  // namespace
}  // namespace belfry::test
