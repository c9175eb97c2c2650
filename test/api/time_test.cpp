#include <cstdint>
#include <ctime>
#include <ratio>
#include <type_traits>
#include <vector>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

static_assert(std::is_same_v<Clock, std::chrono::steady_clock>);
static_assert(std::is_same_v<Duration, std::chrono::nanoseconds>);
static_assert(std::chrono::is_clock_v<BootClock>);

Duration read_boottime() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

template <class C>
void expect_now_to_follow(const Scheduler& timers) {
  const auto before = C::now();
  const auto reading = timers.now<C>();
  EXPECT_LE(before, reading);
  EXPECT_LE(reading, C::now());
}

template <class C>
void add_on_clock(Scheduler& timers, Count& runs) {
  const auto deadline = timers.now<C>() + 3ms;
  timers.run_at(deadline, [&timers, &runs, deadline] {
    EXPECT_GE(timers.now<C>(), deadline);
    ++runs;
  });
}

TEST(RealClocks, BootClockReadsClockBoottime) {
  const Duration before = read_boottime();
  const Duration reading = BootClock::now().time_since_epoch();
  EXPECT_LE(before, reading);
  EXPECT_LE(reading, read_boottime());
}

TEST(RealClocks, NowReadsTheClockThatItIsAskedFor) {
  const TimerLoop loop;
  expect_now_to_follow<Clock>(loop);
  expect_now_to_follow<WallClock>(loop);
  expect_now_to_follow<BootClock>(loop);
}

// One at a time, so that no clock's alarm can stand in for another's.
TEST_P(EveryDriver, EachClockExpiresUnaidedAndNeverEarly) {
  Count runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  for (const auto add : {add_on_clock<Clock>, add_on_clock<WallClock>, add_on_clock<BootClock>}) {
    runs = 0;
    add(driver.timers(), runs);
    driver.run_all();
    EXPECT_EQ(runs, 1);
  }
}

TEST_P(EveryDriver, OddDelaysUnderAMillisecondAreNeverEarly) {
  Count runs = 0;
  Count early = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  for (int i = 0; i < 10'000; ++i) {
    const Duration delay(i * 7919 % 999'983 | 1);
    timers.run_after(delay, [&, deadline = timers.now() + delay] {
      early += timers.now() < deadline ? 1 : 0;
      ++runs;
    });
    if (i % 500 == 0) driver.run_for(1ms);
  }
  driver.run_all();
  EXPECT_EQ(runs, 10'000);
  EXPECT_EQ(early, 0);
}

TEST_P(EveryDriver, ZeroAndPastDeadlinesRunOnceOnAnIdleScheduler) {
  Count runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  for (const Schedule& past :
       {timers.after(0s), timers.after(-1s), timers.after(-infinite), timers.after(Duration::min()),
        timers.at(TimePoint{}), timers.at(TimePoint::min()), timers.at(WallClock::time_point{}),
        timers.at(WallClock::time_point::min()), timers.at(BootClock::time_point{})}) {
    runs = 0;
    past.run([&] { ++runs; });
    driver.run_all();
    EXPECT_EQ(runs, 1);
  }
}

TEST_P(EveryDriver, NeverDoesNotOverflow) {
  using std::chrono::hours;
  Count runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  const std::vector<TimerId> never{
      timers.run_after(Duration::max(), forbidden),
      timers.run_after(hours::max(), forbidden),
      timers.run_after(infinite, forbidden),
      timers.run_after(std::chrono::duration<std::uint64_t>::max(), forbidden),
      timers.run_at(TimePoint::max(), forbidden),
      timers.run_at(WallClock::time_point::max(), forbidden),
      timers.run_at(std::chrono::time_point<BootClock, hours>::max(), forbidden),
      timers.run_every(hours::max(), forbidden),
      timers.after(infinite).slack(infinite).jitter(infinite).run(forbidden)};
  timers.run_after(10ms, [&] { ++runs; });
  driver.run_for(11ms);
  EXPECT_EQ(runs, 1);
  for (const TimerId id : never) {
    EXPECT_GT(timers.remaining(id), 50 * 365 * 24h);
    EXPECT_EQ(timers.cancel(id), CancelResult::cancelled);
  }
}

using Conversion = OnVirtualTime;

TEST_F(Conversion, TakesAnyDurationAndRoundsUp) {
  timers.run_after(std::chrono::duration<std::int64_t, std::pico>(1), record());
  timers.run_after(std::chrono::duration<double, std::nano>(1.25), record());
  timers.run_after(std::chrono::duration<int, std::ratio<1, 3>>(1), record());
  timers.run_after(std::chrono::duration<float>(0.5F), record());
  timers.run_after(std::chrono::duration<std::uint8_t, std::ratio<60>>(200), record());
  timers.advance(24h);
  EXPECT_EQ(runs, (Times{1ns, 2ns, 333'333'334ns, 500ms, 200min}));
}

TEST_F(Conversion, TakesATimePointOfAnyDurationType) {
  timers.run_at(std::chrono::floor<std::chrono::days>(timers.now<WallClock>()) + 2h, record());
  timers.run_at(std::chrono::time_point_cast<Seconds>(start) + 0.5s, record());
  timers.advance(24h);
  EXPECT_EQ(runs, (Times{500ms, 2h}));
}

TEST_F(Conversion, KeepsEveryDeadlineUpToTheYear2100) {
  const std::chrono::sys_days last{std::chrono::year{2100} / 12 / 31};
  const Duration wait = last - timers.now<WallClock>();
  timers.run_at(last, record());
  timers.advance(wait);
  EXPECT_EQ(runs, Times{wait});
}

TEST_F(Conversion, NeverOutlastsAnyAdvanceAndCanStillBeMoved) {
  const TimerId id = timers.run_after(infinite, record());
  timers.run_at(WallClock::time_point::max(), forbidden);
  timers.advance(std::chrono::years{50});
  EXPECT_TRUE(timers.reset(id, 1s));
  timers.advance(infinite);
  EXPECT_EQ(runs, Times{std::chrono::years{50} + 1s});
}

TEST_F(Conversion, APastDeadlineComesDueWhenItIsSet) {
  timers.run_after(1s, write('a'));
  const TimerId moved = timers.run_after(1h, write('c'));
  timers.stall(2s);
  timers.run_at(start - 1h, [&](Tick& tick) {
    EXPECT_EQ(tick.deadline(), start + 2s);
    order += 'b';
  });
  timers.stall(1s);
  timers.reset(moved, start - 2h);
  timers.advance(0s);
  EXPECT_EQ(order, "abc");
}

class ThreeClocks : public OnVirtualTime {
 protected:
  WallClock::time_point wall_in(Duration delay) { return timers.now<WallClock>() + delay; }
  BootClock::time_point boot_in(Duration delay) { return timers.now<BootClock>() + delay; }
};

TEST_F(ThreeClocks, SettingTheClockLeavesDelaysAlone) {
  timers.run_after(10s, record());
  timers.run_at(start + 20s, record());
  timers.run_at(boot_in(30s), record());
  timers.step_wall_clock(1h);
  timers.advance(5s);
  timers.step_wall_clock(-2h);
  timers.advance(1min);
  EXPECT_EQ(runs, (Times{10s, 20s, 30s}));
}

TEST_F(ThreeClocks, AWallDeadlineRunsOnceThoughTheClockPassesItTwice) {
  timers.run_at(wall_in(30min), record());
  timers.step_wall_clock(1h);
  timers.advance(1s);
  timers.step_wall_clock(-1h);
  timers.advance(2h);
  EXPECT_EQ(runs, Times{0s});
}

TEST_F(ThreeClocks, AWallDeadlineWaitsForAClockThatWasSetBack) {
  const TimerId id = timers.run_at(wall_in(10s), record());
  timers.advance(9s);
  timers.step_wall_clock(-1h);
  EXPECT_EQ(timers.remaining(id), 1h + 1s);
  timers.run_at(wall_in(1s), record());
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{10s, 1h + 10s}));
}

TEST_F(ThreeClocks, AWallTimerStaysDueWhenTheClockGoesBack) {
  const auto deadline = wall_in(10s);
  TimerId second;
  timers.run_at(deadline, [&] {
    timers.step_wall_clock(-1h);
    EXPECT_EQ(timers.remaining(second), 0s);
  });
  second = timers.run_at(deadline, record());
  timers.advance(10s);
  EXPECT_EQ(runs, Times{10s});
}

TEST_F(ThreeClocks, OnlyWallAndBootTimersCountASuspend) {
  timers.run_after(1h, record());
  timers.run_at(wall_in(1h + 1s), record());
  timers.run_at(boot_in(1h + 2s), record());
  timers.suspend(1h);
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{1s, 2s, 1h}));
}

TEST_F(ThreeClocks, ATimerKeepsItsClockForRepeats) {
  timers.at(wall_in(1s)).every(1h).at_most(2).run(record());
  timers.advance(1s);
  timers.step_wall_clock(59min);
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{1s, 1min + 1s}));
}

TEST_F(ThreeClocks, ATimerKeepsItsClockForDelaysAndTakesThatOfATimePoint) {
  timers.reset(timers.run_at(boot_in(1s), record()), 1h + 1s);
  timers.reset(timers.run_at(boot_in(1s), record()), start + 1h + 2s);
  timers.reset(timers.run_after(1s, record()), wall_in(1h));
  timers.suspend(1h);
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{0s, 1s, 1h + 2s}));
}

}  // namespace
}  // namespace belfry::test
