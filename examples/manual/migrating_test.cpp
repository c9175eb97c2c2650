#include <gtest/gtest.h>

#include <boost/fiber/operations.hpp>

#include "application.hpp"

namespace {
#include "migrating.inc"

namespace from_asio {
TEST(from_asio, AReadPostponesARunThatIsAlreadyQueuedOnTheStrand) {
  asio::io_context io;
  Scene scene;
  Session session(scene.timers, asio::make_strand(io));
  EXPECT_EQ(scene.timers.advance(30s), 1U);
  session.on_read();
  io.run();
  EXPECT_EQ(scene.timers.advance(30s), 1U);
  EXPECT_TRUE(scene.closes.empty());
  io.restart();
  io.run();
  EXPECT_EQ(scene.closes, Times{60s});
}

TEST(from_asio, AQueuedRunNeverStartsOnceTheSessionHasGone) {
  asio::io_context io;
  Scene scene;
  auto session = std::make_unique<Session>(scene.timers, asio::make_strand(io));
  EXPECT_EQ(scene.timers.advance(30s), 1U);
  session.reset();
  EXPECT_GT(io.run(), 0U);
  EXPECT_TRUE(scene.closes.empty());
}
}  // namespace from_asio

namespace from_sylar {
TEST(from_sylar, TwoTasksYieldToEachOtherAndTheLoopEndsCleanly) {
  std::string order;
  belfry::TimerLoop timers;
  for (const char letter : {'a', 'b'}) {
    timers.post([&order, letter] {
      order += letter;
      boost::this_fiber::yield();
      order += letter;
    });
  }
  FiberScheduler scheduler;
  dispatch_due(timers, scheduler);
  for (boost::fibers::fiber& fiber : scheduler.fibers) fiber.join();
  EXPECT_EQ(order, "abab");
  EXPECT_EQ(timers.size(), 0U);
}
}  // namespace from_sylar

namespace from_mutty {
TEST(from_mutty, RunsThreeTimesAndMakesUpForAStall) {
  Scene scene;
  probe(scene.timers, std::make_shared<Peer>());
  scene.timers.advance(2s);
  scene.timers.stall(8s);
  scene.timers.advance(1h);
  EXPECT_EQ(scene.pings, (Times{2s, 10s, 10s}));
}
}  // namespace from_mutty

}  // namespace
