#include <cstddef>
#include <stdexcept>
#include <vector>

#include "support/service.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using Stepping = OnVirtualTime;

TEST_F(Stepping, NextDueIsTheTimeToTheNextDeadlineOnAnyClockWhateverItsSlack) {
  timers.run_after(5h + 1ns, nothing);
  EXPECT_EQ(timers.next_due(), 5h + 1ns);
  timers.run_at(timers.now<WallClock>() + 4h, nothing);
  EXPECT_EQ(timers.next_due(), 4h);
  timers.at(timers.now<BootClock>() + 3h).priority(Priority::low).run(nothing);
  EXPECT_EQ(timers.next_due(), 3h);
  timers.after(2h).slack(1h).run(nothing);
  timers.stall(30min);
  EXPECT_EQ(timers.next_due(), 90min);
  timers.step_wall_clock(3h);
  EXPECT_EQ(timers.next_due(), 30min);
  timers.stall(1h);
  EXPECT_EQ(timers.next_due(), 0s);
  EXPECT_EQ(timers.stats().runs, 0U);
}

TEST_F(Stepping, NextDueIsExactBehindManyTimersThatWereCancelledOrPostponed) {
  std::vector<TimerId> ids(20'000);
  for (TimerId& id : ids) id = timers.run_after(1s, nothing);
  EXPECT_EQ(timers.next_due(), 1s);
  for (std::size_t i = 0; i < ids.size(); i += 2) {
    timers.cancel(ids[i]);
    timers.reset(ids[i + 1], 1h + Duration(i));
  }
  EXPECT_EQ(timers.next_due(), 1h);
  EXPECT_TRUE(timers.advance_to_next());
  EXPECT_EQ(timers.stats().runs, 1U);
}

TEST_F(Stepping, WithNoRunAheadNothingIsDueAndNothingMoves) {
  Timer idle = timers.after(1s).make_timer(forbidden);
  idle.arm();
  EXPECT_EQ(timers.next_due(), 1s);
  idle.disarm();
  timers.cancel(timers.run_after(1s, forbidden));
  EXPECT_FALSE(timers.next_due());
  EXPECT_FALSE(timers.advance_to_next());
  EXPECT_EQ(elapsed(), 0s);
}

TEST_F(Stepping, ATimerForNeverIsNotAdvancedTo) {
  timers.run_after(infinite, forbidden);
  timers.run_at(WallClock::time_point::max(), forbidden);
  timers.after(Duration::max()).jitter(1s).run(forbidden);
  timers.run_after(1s, record());
  EXPECT_TRUE(timers.advance_to_next());
  EXPECT_FALSE(timers.advance_to_next());
  EXPECT_EQ(elapsed(), 1s);
}

TEST_F(Stepping, EachStepRunsAllThatIsDueAtOneDeadline) {
  timers.run_after(1s, write('a'));
  timers.run_at(timers.now<WallClock>() + 1s, [&] { timers.post(write('b')); });
  timers.run_after(1s + 1ns, write('c'));
  timers.every(24h * 100).at_most(2).run(write('d'));
  while (timers.advance_to_next()) {
    order += '|';
    runs.push_back(elapsed());
  }
  EXPECT_EQ(order, "ab|c|d|d|");
  EXPECT_EQ(runs, (Times{1s, 1s + 1ns, 24h * 100, 24h * 200}));
}

TEST_F(Stepping, WhatIsOverdueRunsWithoutMovingTheClock) {
  timers.run_after(1s, record());
  timers.stall(5s);
  EXPECT_TRUE(timers.advance_to_next());
  EXPECT_EQ(runs, Times{5s});
  EXPECT_EQ(elapsed(), 5s);
}

TEST_F(Stepping, AnExceptionLeavesThroughTheStep) {
  timers.run_after(1s, [] { throw std::range_error("broken"); });
  EXPECT_TRUE(throws<std::range_error>("broken", [&] { timers.advance_to_next(); }));
  EXPECT_EQ(elapsed(), 1s);
}

TEST_F(Stepping, PlaysTimersAndTheHandlersOfALoopInTheirTrueOrder) {
  Inbox handlers;
  const Schedule on_loop = timers.after(0s).via(handlers.submit());
  const TimerId timeout = on_loop.after(3s).run(forbidden);
  on_loop.after(4s).run(record());
  on_loop.after(1s).run([&] {
    record()();
    on_loop.after(1s).run([&] {
      record()();
      timers.cancel(timeout);
    });
  });
  do {
    while (!handlers.empty()) handlers.take()();
  } while (timers.advance_to_next());
  EXPECT_EQ(runs, (Times{1s, 2s, 4s}));
}

}  // namespace
}  // namespace belfry::test
