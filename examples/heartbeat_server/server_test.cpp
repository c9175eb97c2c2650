// One server, built with each type of timer, passes the same checks. With AsioTimer it also runs on
// virtual time.
#include "server.hpp"

#include <gtest/gtest.h>

#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/steady_timer.hpp>
#include <belfry/asio.hpp>
#include <belfry/belfry.hpp>
#include <ctime>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

using namespace std::chrono_literals;

namespace {

using Clock = std::chrono::steady_clock;

/// Runs a server for one client, on two threads, and connects to it.
template <class Timer>
class Conversation {
 public:
  explicit Conversation(heartbeat::Timing timing) : server_(io_, timing, 1) {
    client_.connect(server_.endpoint());
    while (threads_.size() < 2) threads_.emplace_back([this] { io_.run(); });
  }
  /// The threads end only if the server leaves no wait behind.
  ~Conversation() { client_.close(); }

  /// The server's next byte, or a full stop once it has hung up.
  char hear() {
    char byte = '.';
    asio::error_code closed;
    client_.read_some(asio::buffer(&byte, 1), closed);
    return byte;
  }
  void answer() { client_.send(asio::buffer("!", 1)); }

 private:
  asio::io_context io_;
  heartbeat::Server<Timer> server_;
  asio::ip::tcp::socket client_{io_};
  std::vector<std::jthread> threads_;
};

template <class Timer>
struct HeartbeatServer : testing::Test {
  Clock::time_point start = Clock::now();
};

struct TimerNames {
  template <class Timer>
  // NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's name
  static std::string GetName(int /*index*/) {
    return std::is_same_v<Timer, belfry::AsioTimer> ? "AsioTimer" : "steady_timer";
  }
};
using BothTimers = testing::Types<asio::steady_timer, belfry::AsioTimer>;
TYPED_TEST_SUITE(HeartbeatServer, BothTimers, TimerNames);

TYPED_TEST(HeartbeatServer, BeatsOnePeriodAfterEachAnswer) {
  Conversation<TypeParam> talk({.period = 2ms, .first_pause = 1h, .idle = 2h});
  for (int beats = 1; beats <= 5; ++beats) {
    EXPECT_EQ(talk.hear(), heartbeat::beat);
    EXPECT_GE(Clock::now() - this->start, beats * 2ms);
    talk.answer();
  }
}

TYPED_TEST(HeartbeatServer, RetriesWithPausesThatDouble) {
  Conversation<TypeParam> talk({.period = 1ms, .first_pause = 1ms, .idle = 1h});
  EXPECT_EQ(talk.hear(), heartbeat::beat);
  for (const auto earliest : {2ms, 4ms, 8ms}) {
    EXPECT_EQ(talk.hear(), heartbeat::retry);
    EXPECT_GE(Clock::now() - this->start, earliest);
  }
}

TYPED_TEST(HeartbeatServer, HangsUpOnASilentClient) {
  Conversation<TypeParam> talk({.period = 1h, .first_pause = 1h, .idle = 5ms});
  EXPECT_EQ(talk.hear(), '.');
  EXPECT_GE(Clock::now() - this->start, 5ms);
}

/// A client that answers only the second retry of each beat, ten times, and then falls silent. When
/// the server hangs up, it connects again. A socket pair delivers within the write, so each run is
/// the same.
class SleepyClient {
 public:
  explicit SleepyClient(asio::io_context& io) : io_(io), socket_(io) { connect(); }

  int beats = 0;
  int retries = 0;
  int hang_ups = 0;

 private:
  void connect() {
    asio::local::stream_protocol::socket far(asio::make_strand(io_));
    socket_.close();
    asio::local::connect_pair(socket_, far);
    std::make_shared<heartbeat::Session<belfry::AsioTimer>>(
        std::move(far), heartbeat::Timing{.period = 54s, .first_pause = 2s, .idle = 120s})
        ->start();
    answers_left_ = 10;
    listen();
  }

  void listen() {
    socket_.async_read_some(asio::buffer(&byte_, 1), [this](asio::error_code error, std::size_t) {
      if (error) return ++hang_ups, connect();
      const bool is_beat = byte_ == heartbeat::beat;
      ++(is_beat ? beats : retries);
      retries_of_this_beat_ = is_beat ? 0 : retries_of_this_beat_ + 1;
      if (retries_of_this_beat_ == 2 && answers_left_-- > 0) socket_.send(asio::buffer("!", 1));
      listen();
    });
  }

  asio::io_context& io_;
  asio::local::stream_protocol::socket socket_;
  char byte_ = 0;
  int retries_of_this_beat_ = 0;
  int answers_left_ = 0;
};

TEST(HeartbeatServerOnVirtualTime, ADayTakesLessThanASecond) {
  belfry::VirtualTimers timers;
  asio::io_context io;
  belfry::use_scheduler(io, timers);

  const std::clock_t cpu_at_start = std::clock();
  SleepyClient client(io);
  timers.advance(24h, [&io] {
    io.restart();
    io.poll();
  });
  EXPECT_LT(std::clock() - cpu_at_start, CLOCKS_PER_SEC);

  // A connection lasts twelve minutes: ten beats that are answered after a minute each, and then
  // two minutes of silence. The last beat has retries after 2, 6, 14, 30 and 62 seconds.
  EXPECT_EQ(client.hang_ups, 120);
  EXPECT_EQ(client.beats, 120 * 11);
  EXPECT_EQ(client.retries, 120 * (10 * 2 + 5));
}

}  // namespace
