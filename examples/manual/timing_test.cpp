#include <gtest/gtest.h>

#include <latch>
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

namespace pausable_job {
TEST(pausable_job, NeitherAPauseNorARunNowShiftsTheSchedule) {
  Scene scene;
  HourlyJob job(scene.timers);
  scene.timers.advance(70min);
  job.run_now();
  scene.timers.advance(1h);
  job.pause();
  scene.timers.advance(3h);
  job.resume();
  scene.timers.advance(1h);
  EXPECT_EQ(scene.flushes, (Times{1h, 70min, 2h, 6h}));
}

TEST(pausable_job, ResumingAJobThatIsNotPausedLosesNoRun) {
  Scene scene;
  HourlyJob job(scene.timers);
  job.run_now();
  job.resume();
  scene.timers.advance(1h);
  EXPECT_EQ(scene.flushes, (Times{0h, 1h}));
}

TEST(pausable_job, ACorrectedClockAndRunNowLeaveItPaused) {
  Scene scene;
  HourlyJob job(scene.timers);
  job.pause();
  scene.timers.step_wall_clock(-4h);
  scene.timers.advance(630min);
  job.run_now();
  scene.timers.advance(2h);
  job.resume();
  scene.timers.advance(1h);
  EXPECT_EQ(scene.flushes, (Times{630min, 13h}));
}
}  // namespace pausable_job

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

namespace change_schedule {
TEST(change_schedule, OnlyTheNewScheduleGoesOn) {
  Scene scene;
  Job job;
  job.set_schedule(scene.timers.every(1s));
  scene.timers.advance(2500ms);
  job.set_schedule(scene.timers.after(1s).every(1min));
  scene.timers.advance(2min);
  EXPECT_EQ(scene.flushes, (Times{1s, 2s, 3500ms, 63500ms}));
}

TEST(change_schedule, TheNewTimerIsNotAddedWhileTheOldOneRuns) {
  Scene scene;
  belfry::TimerService timers({.workers = 2});
  std::latch started(1);
  scene.work = [&] {
    if (scene.count(scene.flushes) > 1) return;
    belfry::TimerId old;
    timers.inspect([&old](const belfry::TimerInfo& timer) { old = timer.id; });
    EXPECT_TRUE(timers.remaining(old));
    started.count_down();
    EXPECT_TRUE(eventually([&] { return !timers.remaining(old); }));  // it is cancelled
    EXPECT_EQ(timers.stats().added, 1U);
  };
  Job job;
  job.set_schedule(timers.after(0s).every(1h));
  started.wait();
  job.set_schedule(timers.after(0s).every(2h));
  EXPECT_TRUE(eventually([&] { return scene.count(scene.flushes) == 2; }));
}
}  // namespace change_schedule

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

namespace flush_within {
TEST(flush_within, EachBatchIsFlushedTenMillisecondsAfterItsFirstWrite) {
  Scene scene;
  Batcher batcher(scene.timers);
  for (int write = 0; write < 6; ++write) {
    batcher.on_write();
    scene.timers.advance(3ms);
  }
  scene.timers.advance(1h);
  EXPECT_EQ(scene.flushes, (Times{10ms, 22ms}));
}

TEST(flush_within, AWriteDuringAFlushGetsItsOwn) {
  Scene scene;
  Batcher batcher(scene.timers);
  scene.work = [&] {
    if (scene.flushes.size() == 1) batcher.on_write();
  };
  batcher.on_write();
  scene.timers.advance(1h);
  EXPECT_EQ(scene.flushes, (Times{10ms, 20ms}));
}
}  // namespace flush_within

namespace longest_wait {
Times flushes_after(int changes) {
  Scene scene;
  Autosave autosave(scene.timers);
  for (int change = 0; change < changes; ++change) {
    autosave.on_change();
    scene.timers.advance(300ms);
  }
  scene.timers.advance(1h);
  return scene.flushes;
}

TEST(longest_wait, ABurstIsFlushedASecondAfterItsLastChange) {
  EXPECT_EQ(flushes_after(1), Times{1s});
  EXPECT_EQ(flushes_after(6), Times{2500ms});
}

TEST(longest_wait, ChangesThatNeverPauseAreFlushedFiveSecondsAfterTheFirst) {
  EXPECT_EQ(flushes_after(40), (Times{5s, 10100ms, 12700ms}));
}
}  // namespace longest_wait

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

TEST(stop_after, SearchesThatFillThePoolAreStopped) {
  Scene scene;
  std::latch pool_is_full(2);
  std::latch all_are_stopped(2);
  std::atomic<int> stopped = 0;
  scene.before_search = [&](const std::stop_token& token) {
    if (eventually([&token] { return token.stop_requested(); })) ++stopped;
    all_are_stopped.arrive_and_wait();
  };
  belfry::TimerService timers({.workers = 2});
  for (int job = 0; job < 2; ++job) {
    timers.post([&] {
      pool_is_full.arrive_and_wait();
      search_for(timers, 1ms);
    });
  }
  all_are_stopped.wait();
  EXPECT_EQ(stopped, 2);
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
