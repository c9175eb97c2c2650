#include <memory>
#include <set>
#include <stdexcept>
#include <stop_token>
#include <vector>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using Arming = OnEachDriver;
BELFRY_ON_EACH_DRIVER(Arming);

void expect_to_have_ended(Timer& timer) {
  EXPECT_FALSE(timer.arm());
  EXPECT_FALSE(timer.arm(0s));
  EXPECT_FALSE(timer.arm(TimePoint()));
  EXPECT_FALSE(timer.remaining());
  EXPECT_EQ(timer.disarm(), CancelResult::gone);
  EXPECT_EQ(timer.disarm_and_wait(), CancelResult::gone);
}

TEST(AnEmptyTimer, CannotBeArmed) {
  Timer empty;
  EXPECT_FALSE(empty.id());
  expect_to_have_ended(empty);
}

TEST_P(Arming, ANewTimerIsIdle) {
  const Timer plain = timers().make_timer(forbidden);
  const Timer overdue = timers().at(timers().now() - 1s).make_timer(forbidden);
  const Timer repeating = timers().every(1ms).make_timer(forbidden);
  driver->run_for(3ms);
  for (const Timer* timer : {&plain, &overdue, &repeating}) {
    EXPECT_TRUE(timer->id());
    EXPECT_FALSE(timer->remaining());
    EXPECT_FALSE(timers().remaining(timer->id()));
  }
}

TEST_P(Arming, EachArmGivesOneRunAndTheCallableAndIdStay) {
  Timer timer = timers().after(1ms).make_timer(counted());
  const TimerId id = timer.id();
  for (int round = 1; round <= 3; ++round) {
    EXPECT_TRUE(timer.arm());
    await_runs(round);
    EXPECT_FALSE(timer.remaining());
  }
  driver->run_for(3ms);
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(deaths, 0);
  EXPECT_EQ(timer.id(), id);
}

TEST_P(Arming, NoRunIsEarlyOnAnyClock) {
  TimePoint earliest;
  const auto check = [&] {
    EXPECT_GE(timers().now(), earliest);
    ++runs;
  };
  const Schedule steady = timers().after(1h);
  for (const Schedule& schedule : {steady, steady.at(timers().now<WallClock>() + 1h),
                                   steady.at(timers().now<BootClock>() + 1h)}) {
    Timer timer = schedule.make_timer(check);
    const int before = runs;
    earliest = timers().now() + 2ms;
    timer.arm(2ms);
    await_runs(before + 1);
    earliest = timers().now() + 2ms;
    timer.arm(earliest);
    await_runs(before + 2);
  }
}

TEST_P(Arming, ReplacesARunThatIsFarAhead) {
  Timer timer = timers().after(1h).make_timer(counted());
  timer.arm();
  driver->run_for(1ms);
  EXPECT_TRUE(timer.arm(1ms));
  await_runs(1);
  EXPECT_FALSE(timer.remaining());
}

TEST_P(Arming, ReplacesARunThatIsDue) {
  Timer timer = timers().make_timer(forbidden);
  driver->as_callback([&] {
    timers().post([&] {
      EXPECT_EQ(timer.remaining(), 0s);
      EXPECT_TRUE(timer.arm(1h));
      ++runs;
    });
    driver->be_slow(1ns);
    timer.arm();
  });
  await_runs(1);
  EXPECT_GT(timer.remaining(), 50min);
}

TEST_P(Arming, DuringARunReturnsAtOnceAndSetsTheNext) {
  Timer timer = timers().make_timer(gated());
  timer.arm();
  run_into_gate();
  EXPECT_FALSE(timer.remaining());
  EXPECT_TRUE(timer.arm(1h));
  EXPECT_GT(timer.remaining(), 50min);
  EXPECT_TRUE(timer.arm());
  open_gate();
  await_runs(2);
  driver->run_for(1ms);
  EXPECT_EQ(runs, 2);
}

TEST_P(Arming, AnOldTaskDoesNothingEvenAtTheSameDeadline) {
  for (const bool disarm_first : {false, true}) {
    runs = 0;
    const TimePoint deadline = timers().now() + 1ms;
    Timer timer = timers().at(deadline).via(strand.submit()).make_timer(counted());
    timer.arm();
    std::vector<Task> old;
    for (int i = 0; i < 20; ++i) {
      old.push_back(next_task());
      if (disarm_first) timer.disarm();
      timer.arm(deadline);
    }
    const Task fresh = next_task();
    old.erase(old.begin(), old.begin() + 5);
    for (const Task& task : old) task();
    EXPECT_EQ(runs, 0);
    fresh();
    EXPECT_EQ(runs, 1);
  }
  EXPECT_EQ(timers().stats().missed, 0U);
}

TEST_P(Arming, ADroppedTaskLeavesTheTimerAsARunWould) {
  Timer once = timers().after(0s).via(strand.submit()).make_timer(counted());
  once.arm();
  next_task();
  driver->run_until([&] { return !once.remaining(); });
  EXPECT_TRUE(once.arm());
  next_task()();
  EXPECT_EQ(runs, 1);

  Timer repeating = timers().after(0s).every(1h).via(strand.submit()).make_timer(counted());
  repeating.arm();
  next_task();
  driver->run_until([&] { return repeating.remaining() > 50min; });
  EXPECT_EQ(deaths, 0);
}

TEST_P(Arming, ARunThatThrowsLeavesTheTimerIdle) {
  Timer timer = timers().make_timer([&] {
    ++runs;
    throw std::runtime_error("broken");
  });
  for (int round = 1; round <= 2; ++round) {
    EXPECT_TRUE(timer.arm());
    await_runs(round);
  }
  EXPECT_EQ(take_errors(), Strings(2, "broken"));
}

TEST_P(Arming, IsFalseOnceACancelATokenOrAGroupHasEndedTheTimer) {
  for (const bool armed : {false, true}) {
    deaths = 0;
    const std::stop_source source;
    TimerGroup group(timers());
    const Schedule later = timers().after(1h);
    Timer cancelled = later.make_timer(counted());
    Timer stopped = later.stop_on(source.get_token()).make_timer(counted());
    Timer member = later.in(group).make_timer(counted());
    for (Timer* timer : {&cancelled, &stopped, &member}) EXPECT_TRUE(!armed || timer->arm());
    EXPECT_EQ(timers().cancel(cancelled.id()), CancelResult::cancelled);
    source.request_stop();
    group.close();
    EXPECT_EQ(deaths, 3);
    for (Timer* timer : {&cancelled, &stopped, &member}) expect_to_have_ended(*timer);
  }
}

TEST_P(Arming, IsFalseOnceAnExpiredGuardHasEndedTheTimer) {
  auto owner = std::make_shared<int>();
  Timer timer = timers().after(1ms).guard(owner).make_timer(counted());
  timer.arm();
  await_runs(1);
  EXPECT_EQ(owner.use_count(), 1);
  timer.arm(1h);
  owner.reset();
  timers().reset(timer.id(), 0s);
  driver->run_all();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(deaths, 1);
  expect_to_have_ended(timer);
}

TEST_P(Arming, IsFalseDuringARunThatWasCancelled) {
  Timer timer = timers().make_timer(gated());
  timer.arm();
  run_into_gate();
  timer.arm();
  EXPECT_EQ(timers().cancel(timer.id()), CancelResult::running);
  EXPECT_FALSE(timer.arm());
  EXPECT_EQ(timer.disarm(), CancelResult::running);
  open_gate();
  driver->run_all();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(deaths, 1);
}

TEST_P(Arming, TheHandleOfAnEndedTimerReachesNoLaterOne) {
  Timer old = timers().make_timer(forbidden);
  timers().cancel(old.id());
  driver->run_for(0s);
  std::vector<Timer> later(200);
  for (Timer& timer : later) timer = timers().make_timer(forbidden);
  expect_to_have_ended(old);
  old = {};
  driver->run_for(0s);
  EXPECT_EQ(timers().size(), 200U);
}

TEST(ArmingOnAService, IsFalseAfterAStopWhichRunsOnlyWhatIsDue) {
  for (const Stop mode : {Stop::cancel_pending, Stop::run_due}) {
    Gate gate;
    Count runs = 0;
    Count deaths = 0;
    TimerService timers({.workers = 1});
    block_a_worker(timers, gate);
    Timer idle = timers.make_timer([mortal = Mortal(deaths)] { forbidden(); });
    Timer due = timers.make_timer([&, mortal = Mortal(deaths)](Tick& tick) {
      EXPECT_FALSE(tick.again(0s));
      ++runs;
    });
    due.arm();
    BlockingCall stopper([&] { timers.stop(mode); });
    eventually([&] { return timers.stopped(); });
    gate.open();
    stopper.join();
    EXPECT_EQ(runs, mode == Stop::run_due ? 1 : 0);
    EXPECT_EQ(deaths, 2);
    expect_to_have_ended(idle);
    expect_to_have_ended(due);
    EXPECT_FALSE(timers.make_timer(forbidden).id());
  }
}

using Armed = OnVirtualTime;

TEST_F(Armed, ADelayCountsFromEachArm) {
  Timer timer = timers.after(10s).make_timer(record());
  timers.advance(1min);
  timer.arm();
  timers.advance(4s);
  EXPECT_EQ(timer.remaining(), 6s);
  timer.arm();
  timers.advance(56s);
  timer.arm();
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{74s, 130s}));
}

TEST_F(Armed, ATimePointStaysWhereItIsAndIsDueAtOnceWhenPast) {
  Timer timer = timers.at(start + 10s).make_timer(record());
  timers.advance(1s);
  timer.arm(1h);
  timer.arm();
  timers.advance(19s);
  timer.arm();
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{10s, 20s}));
}

TEST_F(Armed, ATimerFollowsTheClockOfItsSchedule) {
  Timer wall = timers.at(timers.now<WallClock>() + 1h).make_timer(write('w'));
  Timer boot = timers.at(timers.now<BootClock>() + 1h).make_timer(write('b'));
  Timer steady = timers.make_timer(forbidden);
  wall.arm();
  boot.arm(10min);
  steady.arm(1min);
  timers.step_wall_clock(1h);
  timers.advance(0s);
  EXPECT_EQ(order, "w");
  timers.suspend(10min);
  timers.advance(0s);
  EXPECT_EQ(order, "wb");
  EXPECT_EQ(steady.remaining(), 1min);
}

TEST_F(Armed, APeriodRepeatsUntilDisarmedAndStartsAfreshAtTheNextArm) {
  Timer timer = timers.every(10s).make_timer(record());
  timers.advance(1s);
  timer.arm();
  timers.advance(25s);
  timer.disarm();
  timers.advance(74s);
  timer.arm(3s);
  timers.advance(15s);
  EXPECT_EQ(runs, (Times{11s, 21s, 103s, 113s}));
}

TEST_F(Armed, AFirstDelayComesBeforeThePeriodEachTime) {
  Timer timer = timers.after(1s).every(10s, Repeat::fixed_delay).make_timer(record());
  timer.arm();
  timers.advance(15s);
  timer.arm();
  timers.advance(15s);
  EXPECT_EQ(runs, (Times{1s, 11s, 16s, 26s}));
}

TEST_F(Armed, APastTimePointKeepsItsGrid) {
  Timer timer = timers.at(start + 1s).every(10s).make_timer(record());
  timers.advance(25s);
  timer.arm();
  timers.advance(10s);
  EXPECT_EQ(runs, (Times{25s, 31s}));
}

TEST_F(Armed, JitterIsDrawnForEachArm) {
  Timer timer = timers.after(10s).jitter(1s).make_timer(nothing);
  std::set<Duration> delays;
  for (int i = 0; i < 20; ++i) {
    timer.arm();
    delays.insert(timer.remaining().value());
    if (i % 2 == 0) timers.advance(1min);
  }
  EXPECT_GT(delays.size(), 15U);
  EXPECT_GE(*delays.begin(), 10s);
  EXPECT_LE(*delays.rbegin(), 11s);
}

TEST_F(Armed, RunsStartByPriorityThenAsTheyCameDueThenAsTheyWereMade) {
  Timer first = timers.make_timer(write('a'));
  Timer second = timers.make_timer(write('b'));
  Timer urgent = timers.after(0s).priority(Priority::high).make_timer(write('!'));
  for (Timer* timer : {&second, &first, &urgent}) {
    timer->arm();
    timers.stall(1ns);
  }
  timers.advance(0s);
  for (Timer* timer : {&second, &first, &urgent}) timer->arm(start + 1s);
  timers.advance(1s);
  EXPECT_EQ(order, "!ba!ab");
}

TEST_F(Armed, APlainTimerIsDueAtOnceAndHasNoInterval) {
  Timer timer = timers.make_timer(record());
  timers.advance(1s);
  timer.arm(5s);
  EXPECT_FALSE(timers.refresh(timer.id()));
  timer.arm();
  EXPECT_EQ(runs, Times{});
  timers.advance(1min);
  EXPECT_EQ(runs, Times{1s});
}

TEST_F(Armed, TheCallableKeepsItsStateAndArguments) {
  const auto spell = [this, next = 'a'](int& length) mutable {
    order.append(static_cast<std::size_t>(length++), next++);
  };
  Timer timer = timers.after(1s).make_timer(spell, 1);
  for (int i = 0; i < 3; ++i) {
    timer.arm();
    timers.advance(1s);
  }
  EXPECT_EQ(order, "abbccc");
}

TEST_F(Armed, ArmNeverChangesTheInterval) {
  Timer timer = timers.after(10s).make_timer(nothing);
  timer.arm(1h);
  timer.arm(start + 2h);
  EXPECT_TRUE(timers.refresh(timer.id()));
  EXPECT_EQ(timer.remaining(), 10s);
  timers.set_interval(timer.id(), 20s);
  timers.advance(1min);
  timer.arm();
  EXPECT_TRUE(timers.refresh(timer.id()));
  EXPECT_EQ(timer.remaining(), 20s);
}

TEST_F(Armed, ResetRefreshAndSetIntervalMoveARunThatIsAhead) {
  Timer timer = timers.after(10s).make_timer(record());
  timer.arm();
  EXPECT_TRUE(timers.reset(timer.id(), 1h));
  EXPECT_EQ(timer.remaining(), 1h);
  EXPECT_TRUE(timers.refresh(timer.id()));
  timers.advance(4s);
  EXPECT_TRUE(timers.set_interval(timer.id(), 7s, From::start));
  timers.advance(2h);
  EXPECT_EQ(runs, Times{7s});
}

TEST_F(Armed, ResetRefreshAndSetIntervalNeverArm) {
  const auto try_to_move = [&](TimerId id) {
    EXPECT_FALSE(timers.reset(id, 0s));
    EXPECT_FALSE(timers.reset(id, start));
    EXPECT_FALSE(timers.refresh(id));
    EXPECT_TRUE(timers.set_interval(id, 1s));
    EXPECT_TRUE(timers.set_interval(id, 1s, From::start));
  };
  Timer timer = timers.after(10s).make_timer([&](Tick& tick) { try_to_move(tick.id()); });
  try_to_move(timer.id());
  timer.arm();
  EXPECT_EQ(timers.advance(1min), 1U);
  try_to_move(timer.id());
  timer.arm();
  timer.disarm();
  try_to_move(timer.id());
  EXPECT_EQ(timers.advance(1min), 0U);
  timer.arm(1h);
  timers.refresh(timer.id());
  EXPECT_EQ(timer.remaining(), 1s);
}

TEST_F(Armed, ArmedForNeverIsNotIdle) {
  Timer timer = timers.make_timer(record());
  EXPECT_TRUE(timer.arm(infinite));
  EXPECT_GT(timer.remaining(), 24h * 365 * 50);
  EXPECT_EQ(timer.disarm(), CancelResult::cancelled);
  timer.arm(TimePoint::max());
  timers.advance(1s);
  EXPECT_TRUE(timers.reset(timer.id(), 1s));
  timers.advance(1s);
  EXPECT_EQ(runs, Times{2s});
}

TEST_F(Armed, NanIsRefusedAndMovesNothing) {
  Timer timer = timers.after(1s).make_timer(nothing);
  timer.arm();
  EXPECT_TRUE(refuses("delay", [&] { timer.arm(nan); }));
  EXPECT_TRUE(refuses("when", [&] { timer.arm(std::chrono::time_point<Clock, Seconds>(nan)); }));
  EXPECT_EQ(timer.remaining(), 1s);
}

}  // namespace
}  // namespace belfry::test
