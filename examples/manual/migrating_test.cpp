#include <gtest/gtest.h>

#include "application.hpp"

namespace {
#include "migrating.inc"

namespace from_asio_shared {
TEST(from_asio_shared, PingsUnlessTheLastReferenceHasGone) {
  asio::io_context io;
  Scene scene;
  const auto play = [&] {
    scene.timers.advance(1min, [&io] {
      io.restart();
      io.poll();
    });
  };
  // The deleter lets the timer run after the last reference has gone, as another thread could.
  std::shared_ptr<Pinger> pinger(new Pinger(scene.timers, asio::make_strand(io)),
                                 [&](Pinger* dying) {
                                   play();
                                   delete dying;
                                 });
  pinger->on_read();
  play();
  pinger->on_read();
  pinger.reset();
  EXPECT_EQ(scene.timers.stats().runs, 2U);
  EXPECT_EQ(scene.pings, Times{10s});
}
}  // namespace from_asio_shared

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

}  // namespace
