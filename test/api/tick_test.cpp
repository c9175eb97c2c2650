#include <stdexcept>
#include <string>

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using Ticks = OnVirtualTime;

TEST_F(Ticks, DescribeAOneShotsRun) {
  TimerId id;
  id = timers.run_after(1s, [&](Tick& tick) {
    EXPECT_EQ(tick.id(), id);
    EXPECT_EQ(tick.deadline(), start + 1s);
    EXPECT_EQ(tick.count(), 1U);
    EXPECT_EQ(tick.missed(), 0U);
  });
  timers.stall(1min);
  EXPECT_EQ(timers.advance(0s), 1U);
}

TEST_F(Ticks, CountRunsAndNotMissedPoints) {
  timers.run_every(1s, [&](Tick& tick) { order += std::to_string(tick.count()); });
  timers.stall(5s);
  timers.advance(2s);
  EXPECT_EQ(order, "123");
}

TEST_F(Ticks, GiveEveryDeadlineOnTheSteadyClock) {
  const auto record_deadline = [&](Tick& tick) { runs.push_back(tick.deadline() - start); };
  timers.run_at(timers.now<WallClock>() + 1s, record_deadline);
  timers.run_at(timers.now<BootClock>() + 1h + 2s, record_deadline);
  timers.stall(1min);
  timers.advance(0s);
  timers.suspend(1h - 1min);
  timers.advance(1min);
  EXPECT_EQ(runs, (Times{1s, 1min + 2s}));
}

TEST_F(Ticks, AgainMovesTheNextRunInEveryRepeatMode) {
  for (const Repeat repeat : {Repeat::skip_missed, Repeat::catch_up, Repeat::fixed_delay}) {
    const TimePoint added = timers.now();
    runs.clear();
    timers.every(1s, repeat).at_most(4).run([&](Tick& tick) {
      runs.push_back(timers.now() - added);
      if (tick.count() == 1) tick.again(10s);
      if (tick.count() == 2) tick.again(added + 1min);
    });
    timers.advance(1h);
    EXPECT_EQ(runs, (Times{1s, 11s, 60s, 61s}));
  }
}

TEST_F(Ticks, AgainIsFalseOnTheLastRun) {
  timers.every(1s).at_most(2).run([&](Tick& tick) { order += tick.again(1s) ? 'y' : 'n'; });
  timers.advance(1min);
  EXPECT_EQ(order, "yn");
}

TEST_F(Ticks, AgainNeedsAPeriodAndANumber) {
  timers.run_after(1s, [&](Tick& tick) {
    EXPECT_TRUE(throws<std::logic_error>("period", [&] { tick.again(1s); }));
    EXPECT_TRUE(throws<std::logic_error>("period", [&] { tick.again(start); }));
  });
  timers.run_every(1s, [](Tick& tick) { EXPECT_TRUE(refuses("delay", [&] { tick.again(nan); })); });
  EXPECT_EQ(timers.advance(2s), 3U);
}

TEST_F(Ticks, StopMakesThisRunTheLastEvenAfterAgain) {
  timers.run_every(1s, [](Tick& tick) {
    tick.again(1s);
    if (tick.count() == 3) tick.stop();
  });
  timers.post([](Tick& tick) { tick.stop(); });
  EXPECT_EQ(timers.advance(1min), 4U);
  EXPECT_EQ(timers.size(), 0U);
}

}  // namespace
}  // namespace belfry::test
