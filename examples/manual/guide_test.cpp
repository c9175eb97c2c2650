#include <gtest/gtest.h>

#include <asio/post.hpp>
#include <latch>

#include "application.hpp"

namespace {
#include "guide.inc"

namespace call_timeout {
TEST(call_timeout, EachCallIsCompletedOrAbortedButNotBoth) {
  belfry::VirtualTimers timers;
  for (const auto reply : {249ms, 250ms}) {
    const auto call = std::make_shared<Call>();
    const belfry::TimerId timeout = start_timeout(timers, call);
    timers.advance(reply);
    on_reply(timers, timeout, *call);
    timers.advance(1h);
    EXPECT_EQ(call->completions, reply < 250ms ? 1 : 0);
    EXPECT_EQ(call->aborts, reply < 250ms ? 0 : 1);
  }
}
}  // namespace call_timeout

namespace idle_timeout {
TEST(idle_timeout, RunsThirtySecondsAfterTheLastMessageAndCanBeArmedAgain) {
  Scene scene;
  Peer peer;
  Session session(scene.timers, peer);
  scene.timers.advance(29s);
  session.on_message();
  scene.timers.advance(71s);
  session.on_message();
  scene.timers.advance(1h);
  EXPECT_EQ(scene.closes, (Times{59s, 130s}));
}
}  // namespace idle_timeout

namespace repeat {
TEST(repeat, OneJobWaitsAPeriodAndTheOtherStartsAtOnce) {
  Scene scene;
  start_jobs(scene.timers, std::make_shared<Peer>());
  scene.timers.advance(2min);
  EXPECT_EQ(scene.flushes, (Times{1min, 2min}));
  EXPECT_EQ(scene.pings, (Times{0ms, 500ms, 1s}));
}

Times runs_after_a_delay(belfry::Repeat repeat) {
  Scene scene;
  scene.timers.every(1s, repeat).run(flush);
  scene.timers.advance(500ms);
  scene.timers.stall(3s);
  scene.timers.advance(2s);
  return scene.flushes;
}

TEST(repeat, TheTableOfDelaysIsTrue) {
  using enum belfry::Repeat;
  EXPECT_EQ(runs_after_a_delay(skip_missed), (Times{3500ms, 4s, 5s}));
  EXPECT_EQ(runs_after_a_delay(catch_up), (Times{3500ms, 3500ms, 3500ms, 4s, 5s}));
  EXPECT_EQ(runs_after_a_delay(fixed_delay), (Times{3500ms, 4500ms, 5500ms}));
}
}  // namespace repeat

namespace back_off {
TEST(back_off, DoublesThePauseAndGivesUpAfterEightAttempts) {
  Scene scene;
  scene.refusals = 100;
  reconnect(scene.timers, std::make_shared<Peer>());
  scene.timers.advance(1h);
  ASSERT_EQ(scene.attempts.size(), 8U);
  auto pause = 100ms;
  auto previous = 0ms;
  for (const auto attempt : scene.attempts) {
    EXPECT_GE(attempt - previous, pause);
    EXPECT_LE(attempt - previous, pause + 50ms);
    previous = attempt;
    pause *= 2;
  }
}

TEST(back_off, StopsAtTheFirstSuccess) {
  Scene scene;
  scene.refusals = 2;
  reconnect(scene.timers, std::make_shared<Peer>());
  scene.timers.advance(1h);
  EXPECT_EQ(scene.attempts.size(), 3U);
}
}  // namespace back_off

namespace timer_group {
TEST(timer_group, TheRetriesEndWithTheClient) {
  Scene scene;
  scene.refusals = 100;
  {
    Client client(scene.timers);
    client.connect();
    scene.timers.advance(2s);
  }
  EXPECT_EQ(scene.timers.size(), 0U);
  EXPECT_EQ(scene.attempts, (Times{0s, 1s, 2s}));
}
}  // namespace timer_group

namespace guard {
TEST(guard, HoldsThePeerThroughARunAndThenEndsTheTimer) {
  Scene scene;
  auto peer = std::make_shared<Peer>();
  keep_alive(scene.timers, peer);
  scene.timers.advance(5s);
  scene.work = [&peer, weak = std::weak_ptr(peer)] {
    peer.reset();
    EXPECT_FALSE(weak.expired());
  };
  scene.timers.advance(1h);
  EXPECT_EQ(scene.pings, (Times{5s, 10s}));
  EXPECT_EQ(scene.timers.size(), 0U);
}
}  // namespace guard

namespace frees_itself {
TEST(frees_itself, EachObjectClosesItsPeerAndGoesThoughItsRunRacesTheArm) {
  Scene scene;
  const auto peer = std::make_shared<Peer>();
  belfry::TimerService timers;
  for (int round = 0; round < 2000; ++round) Linger::start(timers, peer, 0s);
  ASSERT_TRUE(eventually([&] { return peer.use_count() == 1 && timers.size() == 0; }));
  EXPECT_EQ(scene.count(scene.closes), 2000U);
}
}  // namespace frees_itself

namespace move_out {
TEST(move_out, WaitsForARunThatNeedsTheLock) {
  std::mutex mutex;
  std::latch started(1);
  bool finished = false;
  belfry::TimerService timers;
  belfry::Timer timer = timers.make_timer([&] {
    started.count_down();
    finished = eventually([&] {
      const std::lock_guard lock(mutex);
      return !timer.id();
    });
  });
  timer.arm();
  started.wait();
  drop(mutex, timer);
  EXPECT_TRUE(finished);
}
}  // namespace move_out

namespace strand {
TEST(strand, AReplyIsInTimeUntilItsTimeoutHasRunOnTheStrand) {
  asio::io_context io;
  belfry::VirtualTimers timers;
  const auto strand = asio::make_strand(io);
  Connection connection(timers, strand);
  asio::post(strand, [&] {
    connection.on_send(1);
    connection.on_send(2);
    EXPECT_EQ(timers.advance(250ms), 2U);  // both timeouts are queued behind this handler
    EXPECT_TRUE(connection.on_reply(1));
  });
  io.run();
  EXPECT_FALSE(connection.on_reply(2));
  EXPECT_EQ(timers.stats().runs, 1U);
}

TEST(strand, AQueuedTimeoutNeverStartsOnceTheConnectionHasGone) {
  asio::io_context io;
  belfry::VirtualTimers timers;
  auto connection = std::make_unique<Connection>(timers, asio::make_strand(io));
  connection->on_send(1);
  EXPECT_EQ(timers.advance(250ms), 1U);
  connection.reset();
  EXPECT_GT(io.run(), 0U);
  EXPECT_EQ(timers.stats().runs, 0U);
}
}  // namespace strand

namespace virtual_time {
TEST(virtual_time, AnHourlyTimerRunsTwentyFourTimes) { EXPECT_EQ(runs_in_a_day(), 24); }
}  // namespace virtual_time

}  // namespace
