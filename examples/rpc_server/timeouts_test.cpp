// The time-out logic on virtual time. A socket pair delivers within the write, so each run of these
// tests is the same, to the nanosecond.
#include <gtest/gtest.h>

#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <belfry/belfry.hpp>
#include <memory>
#include <string>
#include <vector>

#include "client.hpp"
#include "server.hpp"

using namespace std::chrono_literals;

namespace {

struct RpcTimeouts : testing::Test {
  struct Ending {
    rpc::Status status;
    std::int64_t at_ms;
    friend bool operator==(const Ending&, const Ending&) = default;
  };
  using Endings = std::vector<Ending>;
  using Times = std::vector<std::int64_t>;

  RpcTimeouts() {
    asio::local::stream_protocol::socket near(asio::make_strand(io));
    asio::local::stream_protocol::socket far(asio::make_strand(io));
    asio::local::connect_pair(near, far);
    client = rpc::Client::start(timers, std::move(near),
                                {.call = 1s, .first_pause = 100ms, .idle = 1min});
    server = std::make_shared<rpc::Connection>(timers, std::move(far), 30s);
    const rpc::Service service = [this](rpc::Connection& /*server*/, const rpc::Message& request) {
      requests.push_back(now_ms());
      if (requests.size() > ignored)
        server->after(delay).run([this, request] { server->send(request); });
    };
    asio::co_spawn(server->strand(), rpc::serve(server, service), &rpc::rethrow);
  }

  [[nodiscard]] std::int64_t now_ms() const { return (timers.now() - start) / 1ms; }

  void call() {
    asio::co_spawn(client->strand(), client->call("ping"),
                   [this](const std::exception_ptr& error, const rpc::Result& result) {
                     EXPECT_FALSE(error);
                     endings.push_back({result.status, now_ms()});
                   });
  }

  void run_handlers() {
    io.restart();
    io.poll();
  }

  /// Plays timers and handlers in their true order, for this long.
  void play(belfry::Duration duration) {
    timers.advance(duration, [this] { run_handlers(); });
  }

  belfry::VirtualTimers timers;
  belfry::TimePoint start = timers.now();
  asio::io_context io;
  std::shared_ptr<rpc::Client> client;
  std::shared_ptr<rpc::Connection> server;
  std::size_t ignored = 0;       // how many requests the server ignores first
  belfry::Duration delay = 5ms;  // of each reply
  Times requests;
  Endings endings;
};

TEST_F(RpcTimeouts, AReplyEndsTheCallAndItsTimers) {
  call();
  play(5ms);
  EXPECT_EQ(endings, (Endings{{rpc::Status::replied, 5}}));
  EXPECT_EQ(timers.size(), 2U);  // the two idle timeouts
}

TEST_F(RpcTimeouts, ThePauseDoublesUntilTheDeadline) {
  ignored = 100;
  call();
  play(10s);
  EXPECT_EQ(requests, (Times{0, 100, 300, 700}));
  EXPECT_EQ(endings, (Endings{{rpc::Status::timed_out, 1000}}));
}

TEST_F(RpcTimeouts, ARetryGetsThrough) {
  ignored = 2;
  call();
  play(10s);
  EXPECT_EQ(requests, (Times{0, 100, 300}));
  EXPECT_EQ(endings, (Endings{{rpc::Status::replied, 305}}));
}

TEST_F(RpcTimeouts, TheFirstOfSeveralSlowRepliesEndsTheCall) {
  delay = 999ms;
  call();
  play(10s);
  EXPECT_EQ(requests.size(), 4U);
  EXPECT_EQ(endings, (Endings{{rpc::Status::replied, 999}}));
}

TEST_F(RpcTimeouts, AReplyAfterTheDeadlineIsIgnored) {
  delay = 1001ms;
  call();
  play(10s);
  EXPECT_EQ(endings, (Endings{{rpc::Status::timed_out, 1000}}));
}

TEST_F(RpcTimeouts, ACloseBeatsADeadlineThatIsAlreadyQueuedOnTheStrand) {
  ignored = 100;
  call();
  play(999ms);
  asio::post(client->strand(), [this] { client->close(); });
  EXPECT_EQ(timers.advance(1ms), 1U);
  play(10s);
  EXPECT_EQ(endings, (Endings{{rpc::Status::closed, 1000}}));
}

TEST_F(RpcTimeouts, EachRequestPostponesTheIdleTimeout) {
  play(29s);
  call();
  play(30s - 1ns);
  EXPECT_TRUE(server->is_open());
  play(1ns);
  EXPECT_FALSE(server->is_open());

  call();
  play(1s);
  EXPECT_EQ(endings, (Endings{{rpc::Status::replied, 29'005}, {rpc::Status::closed, 59'000}}));
}

TEST_F(RpcTimeouts, ACloseLeavesNoTimerAndNoHandlerOnEitherSide) {
  delay = 1h;
  call();
  call();
  play(150ms);
  EXPECT_EQ(timers.size(), 10U);  // two each: idle, deadline and pause; and four slow replies

  asio::post(client->strand(), [this] { client->close(); });
  run_handlers();
  EXPECT_EQ(endings, (Endings{{rpc::Status::closed, 150}, {rpc::Status::closed, 150}}));
  EXPECT_EQ(timers.size(), 0U);
  EXPECT_TRUE(io.stopped());
}

}  // namespace
