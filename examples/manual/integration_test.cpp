#include <gtest/gtest.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include <array>
#include <asio/co_spawn.hpp>
#include <asio/local/connect_pair.hpp>
#include <boost/fiber/operations.hpp>
#include <set>

#include "application.hpp"

namespace {
#include "integration.inc"

/// Plays a coroutine on virtual time, and gives its result.
std::optional<bool> result_of(asio::awaitable<bool> coroutine, asio::io_context& io, Scene& scene) {
  std::optional<bool> result;
  asio::co_spawn(io, std::move(coroutine), [&result](const std::exception_ptr& error, bool value) {
    if (!error) result = value;
  });
  do {
    io.restart();
    io.poll();
  } while (scene.timers.advance_to_next());
  return result;
}

namespace asio_timer {
TEST(asio_timer, PingsEveryFiveSecondsOfAVirtualDay) {
  Scene scene;
  Peer peer;
  test_a_day(scene.timers, peer);
  ASSERT_EQ(scene.pings.size(), 24h / 5s);
  EXPECT_EQ(scene.pings.front(), 5s);
  EXPECT_EQ(scene.pings.back(), 24h);
  EXPECT_EQ(scene.timers.size(), 0U);
}

TEST(asio_timer, AHandlerSeesItsOwnTimeAndWhatItAddsKeepsItsPlace) {
  asio::io_context io;
  Scene scene;
  const auto on_io = scene.timers.after(1s).via(belfry::asio_executor(io.get_executor()));
  on_io.after(5s).run(flush);
  on_io.run([&on_io] {
    flush();
    on_io.run(flush);
  });
  play(io, scene.timers, 1h);
  EXPECT_EQ(scene.flushes, (Times{1s, 2s, 5s}));
}

TEST(asio_timer, AHeartbeatOfFiveSecondsBeatsFiveTimesInTwentyNine) {
  asio::io_context io;
  Scene scene;
  scene.timers.every(5s).via(belfry::asio_executor(io.get_executor())).run(flush);
  play(io, scene.timers, 29s);
  EXPECT_EQ(scene.flushes, (Times{5s, 10s, 15s, 20s, 25s}));
  EXPECT_EQ(scene.elapsed(), 29s);
}
}  // namespace asio_timer

namespace asio_time_limit {
TEST(asio_time_limit, EndsWithTheDataOrTheLimitWhicheverIsFirst) {
  for (const auto arrival : {2s, 7s}) {
    asio::io_context io;
    Socket near(io);
    Socket far(io);
    asio::local::connect_pair(near, far);
    Scene scene;
    scene.timers.run_after(arrival, [&far] { far.send(asio::buffer("x")); });
    EXPECT_EQ(result_of(readable_in_time(scene.timers, near), io, scene), arrival < 5s);
    EXPECT_EQ(scene.elapsed(), arrival);  // a limit that was not needed has ended
  }
}
}  // namespace asio_time_limit

namespace heartbeat {
TEST(heartbeat, PingsEachSecondUntilTheTokenIsStopped) {
  Scene scene;
  Peer peer;
  std::stop_source source;
  heartbeat(scene.timers, peer, source.get_token());
  scene.timers.advance(3500ms);
  source.request_stop();
  scene.timers.advance(1h);
  EXPECT_EQ(scene.pings, (Times{1s, 2s, 3s}));
  EXPECT_EQ(scene.coroutines_ended, 1);
}

TEST(heartbeat, EndsInsideTheStopOfItsScheduler) {
  Scene scene;
  Peer peer;
  belfry::TimerService timers;
  heartbeat(timers, peer, {});
  timers.stop();
  EXPECT_EQ(scene.coroutines_ended, 1);
}
}  // namespace heartbeat

namespace event_loop {
TEST(event_loop, ServesIoInTheMiddleOfABurstOfTimers) {
  Scene scene;
  const int epoll = epoll_create1(0);
  const int input = eventfd(1, 0);
  epoll_event event{EPOLLIN, {.fd = input}};
  ASSERT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, input, &event), 0);

  belfry::TimerLoop timers;
  bool quit = false;
  std::set<std::size_t> io_events_seen;
  for (int i = 0; i < 200; ++i) timers.post([&] { io_events_seen.insert(scene.io_events.size()); });
  timers.run_after(5ms, [&quit] { quit = true; });
  serve(epoll, timers, quit);
  EXPECT_EQ(timers.stats().runs, 201U);
  EXPECT_GE(io_events_seen.size(), 4U);
  close(input);
  close(epoll);
}
}  // namespace event_loop

namespace own_pool {
TEST(own_pool, RunsWaitInThePoolWhereTheyCanStillBeCancelled) {
  Scene scene;
  ThreadPool pool;
  belfry::TimerService timers = on_pool(pool);
  std::vector<std::function<void()>> jobs;
  for (const bool cancel : {true, false}) {
    const belfry::TimerId id = timers.post(flush);
    ASSERT_TRUE(eventually([&] { return !(jobs = pool.take()).empty(); }));
    if (cancel) timers.cancel(id);
    jobs.front()();
    EXPECT_EQ(scene.flushes.size(), cancel ? 0U : 1U);
  }
}
}  // namespace own_pool

namespace fibers {
TEST(fibers, AnObjectThatIsDroppedWhileItsRunHasYieldedLastsUntilThatEnds) {
  Scene scene;
  belfry::TimerLoop timers;
  auto prober = std::make_shared<Prober>(timers);
  const std::weak_ptr weak = prober;
  scene.work = [&prober] {
    while (prober) boost::this_fiber::yield();
  };
  prober->start(1ms);
  ASSERT_TRUE(eventually([&] {
    start_due(timers);
    boost::this_fiber::yield();
    return !scene.pings.empty();
  }));

  prober.reset();
  EXPECT_FALSE(weak.expired());
  boost::this_fiber::yield();
  EXPECT_TRUE(weak.expired());
  EXPECT_EQ(timers.size(), 0U);
}
}  // namespace fibers

namespace child_process {
TEST(child_process, AChildOfACallbackObeysSigterm) {
  std::array<std::string, 2> words{"sleep", "20"};
  const std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
  std::promise<pid_t> spawned;
  belfry::TimerService timers;
  timers.post([&] { spawned.set_value(spawn(arguments.data())); });
  const pid_t child = spawned.get_future().get();
  ASSERT_GT(child, 0);
  kill(child, SIGTERM);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}
}  // namespace child_process

}  // namespace
