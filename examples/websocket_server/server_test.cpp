// The build forces <belfry/boost_asio_everywhere.hpp> in ahead of this line, so use_scheduler
// reaches Beast's timers. The sockets are real: after each step, a test waits for its effect before
// it lets more time pass.
#include "server.hpp"

#include <gtest/gtest.h>

#include <belfry/boost_asio.hpp>
#include <belfry/virtual_timers.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <ctime>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

using namespace std::literals;

namespace {

namespace asio = boost::asio;

// Frames as they are on the wire. A client's have a mask, and one of zeroes changes nothing.
constexpr std::string_view ping = "\x89\x00"sv;
constexpr std::string_view pong = "\x8a\x80\0\0\0\0"sv;
constexpr std::string_view hi_from_client = "\x81\x82\0\0\0\0hi"sv;
constexpr std::string_view hi_from_server = "\x81\x02hi"sv;

class WebSocketServer : public testing::Test {
 protected:
  /// A context whose timers are on virtual time from its start.
  struct VirtualContext : asio::io_context {
    explicit VirtualContext(belfry::Scheduler& timers) { belfry::use_scheduler(*this, timers); }
  };

  WebSocketServer() {
    client.connect(server.endpoint());
    client.set_option(echo::Tcp::no_delay(true));
    run_until([this] { return seen.connections == 1; });
  }

  void run_until(const std::function<bool()>& done) {
    while (!done()) io.run_one();
  }
  void pass(belfry::Duration duration) {
    timers.advance(duration, [this] { io.poll(); });
  }

  void say(std::string_view bytes) { asio::write(client, asio::buffer(bytes)); }
  void expect_to_hear(std::string_view bytes) {
    std::string heard(bytes.size(), '?');
    asio::read(client, asio::buffer(heard));
    EXPECT_EQ(heard, bytes);
  }

  void shake_hands() {
    say("GET / HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n");
    run_until([this] { return seen.handshakes == 1; });
    std::string response;
    asio::read_until(client, asio::dynamic_buffer(response), "\r\n\r\n");
    EXPECT_TRUE(response.starts_with("HTTP/1.1 101")) << response;
  }

  void answer_pings(int count) {
    for (const int last = seen.pongs + count; seen.pongs < last;) {
      pass(echo::idle_timeout / 2);
      expect_to_hear(ping);
      say(pong);
      run_until([this, before = seen.pongs] { return seen.pongs > before; });
    }
  }

  void expect_a_timeout_after_exactly(belfry::Duration duration) {
    pass(duration - 1ns);
    EXPECT_TRUE(seen.endings.empty());
    pass(1ns);
    EXPECT_EQ(seen.endings, std::vector<echo::beast::error_code>{echo::beast::error::timeout});
  }

  belfry::VirtualTimers timers;
  VirtualContext io{timers};
  echo::Server server{io};
  const echo::Statistics& seen = server.statistics();
  echo::Tcp::socket client{io};
};

TEST_F(WebSocketServer, HangsUpOnAClientThatNeverShakesHands) {
  expect_a_timeout_after_exactly(echo::handshake_timeout);
}

TEST_F(WebSocketServer, PingsASilentClientOnceAndThenHangsUp) {
  shake_hands();
  expect_a_timeout_after_exactly(echo::idle_timeout);
  expect_to_hear(ping);
}

TEST_F(WebSocketServer, KeepsAClientAliveForAnHourInLessThanASecond) {
  const std::clock_t cpu_at_start = std::clock();
  const belfry::TimePoint start = timers.now();
  shake_hands();
  answer_pings(120);
  EXPECT_EQ(timers.now() - start, 1h);
  EXPECT_TRUE(seen.endings.empty());
  EXPECT_LT(std::clock() - cpu_at_start, CLOCKS_PER_SEC);

  say(hi_from_client);
  while (client.available() == 0) io.poll();
  expect_to_hear(hi_from_server);
}

TEST_F(WebSocketServer, EndsEvenALivelySessionInTheEnd) {
  pass(1s);  // so that the end does not fall on a ping
  shake_hands();
  answer_pings(239);
  expect_a_timeout_after_exactly(echo::idle_timeout / 2 - 1s);
}

}  // namespace
