#include <gtest/gtest.h>

#include <set>

#include "application.hpp"

namespace {
#include "timing.inc"

namespace calendar {
cctz::time_zone berlin() {
  cctz::time_zone zone;
  EXPECT_TRUE(cctz::load_time_zone("Europe/Berlin", &zone));
  return zone;
}

TEST(calendar, RunsOnceEachNightOfAYear) {
  Scene scene;
  const cctz::time_zone zone = berlin();
  std::map<std::string, int> times_of_day;
  std::set<std::string> dates;
  scene.work = [&] {
    const auto now = scene.timers.now<std::chrono::system_clock>();
    ++times_of_day[cctz::format("%H:%M", now, zone)];
    dates.insert(cctz::format("%m-%d", now, zone));
  };
  flush_nightly(scene.timers, zone);
  scene.timers.advance(std::chrono::days(365));
  EXPECT_EQ(dates.size(), 365U);
  // One night in spring has no 02:30.
  EXPECT_EQ(times_of_day, (std::map<std::string, int>{{"02:30", 364}, {"03:00", 1}}));
}

TEST(calendar, DoesNotRunTwiceWhenTheClockIsSetBackDuringTheJob) {
  Scene scene;
  scene.work = [&scene] { scene.timers.step_wall_clock(-1min); };
  flush_nightly(scene.timers, berlin());
  scene.timers.advance(48h);
  EXPECT_EQ(scene.flushes, (Times{90min, 90min + 24h + 1min}));
}
}  // namespace calendar

namespace clocks {
TEST(clocks, OnlyTheWallClockTimerFollowsTheSystemTime) {
  Scene scene;
  const auto peer = std::make_shared<Peer>();
  close_at(scene.timers, scene.timers.now<std::chrono::system_clock>() + 1h, peer);
  close_in_an_hour(scene.timers, peer);
  scene.timers.suspend(20min);
  scene.timers.step_wall_clock(30min);
  scene.timers.advance(2h);
  EXPECT_EQ(scene.closes, (Times{10min, 40min}));
}
}  // namespace clocks

namespace pause_and_resume {
TEST(pause_and_resume, TimeSpentPausedDoesNotCount) {
  Scene scene;
  Countdown countdown(scene.timers);
  scene.timers.advance(4s);
  countdown.pause();
  scene.timers.advance(100s);
  countdown.pause();
  countdown.resume();
  scene.timers.advance(1s);
  countdown.resume();
  scene.timers.advance(1h);
  EXPECT_EQ(scene.flushes, Times{110s});
}

TEST(pause_and_resume, APauseThatComesTooLateLeavesNothingToResume) {
  Scene scene;
  Countdown countdown(scene.timers);
  scene.work = [&countdown] { countdown.pause(); };
  scene.timers.advance(10s);
  countdown.resume();
  scene.timers.advance(1h);
  EXPECT_EQ(scene.flushes, Times{10s});
}
}  // namespace pause_and_resume

namespace period_from_start {
TEST(period_from_start, StartsStayASecondApartAfterALateOne) {
  Scene scene;
  scene.work = [&scene] { scene.timers.stall(300ms); };
  flush_at_most_once_a_second(scene.timers);
  scene.timers.stall(1700ms);
  scene.timers.advance(2500ms);
  EXPECT_EQ(scene.flushes, (Times{1700ms, 2700ms, 3700ms}));
}
}  // namespace period_from_start

namespace stop_after {
TEST(stop_after, ALongSearchIsStoppedAtTheLimit) {
  Scene scene;
  scene.steps_to_find = 1000;
  search_for(scene.timers, 50ms);
  EXPECT_EQ(scene.elapsed(), 50ms);
}

TEST(stop_after, AShortSearchLeavesNoTimerBehind) {
  Scene scene;
  scene.steps_to_find = 10;
  search_for(scene.timers, 50ms);
  EXPECT_EQ(scene.elapsed(), 10ms);
  EXPECT_EQ(scene.timers.size(), 0U);
}
}  // namespace stop_after

namespace coarse {
TEST(coarse, TheTimeoutComesAndIsNotEarly) {
  const auto call = std::make_shared<Call>();
  belfry::TimerService timers;
  const belfry::TimePoint start = timers.now();
  start_timeout(timers, call);
  ASSERT_TRUE(eventually([&call] { return call->aborts == 1; }));
  EXPECT_GE(timers.now() - start, 250ms);
}
}  // namespace coarse

}  // namespace
