// Real threads and sockets, with replies that are dropped or come near the deadline, and closes in
// the middle of calls. A busy machine changes how calls end, but not that each ends once.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <belfry/belfry.hpp>
#include <latch>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "client.hpp"
#include "server.hpp"

using namespace std::chrono_literals;

namespace {

constexpr std::size_t clients = 16;
constexpr std::size_t callers = 8;  // at once on each client
constexpr std::size_t calls_each = 12;
constexpr belfry::Duration tight_deadline = 20ms;

/// A request's text is the number of its call, which decides its fate.
enum class Fate { prompt, dropped_at_first, near_the_deadline, dropped };

Fate fate_of(std::size_t number) { return static_cast<Fate>(number % 4); }

struct CallRecord {
  std::atomic<int> requests = 0;
  std::atomic<int> endings = 0;
  rpc::Status status{};
};

struct RpcLoad : testing::Test {
  void answer(rpc::Connection& connection, const rpc::Message& request) {
    const std::size_t number = std::stoul(request.text);
    const int attempt = ++records[number].requests;
    const Fate fate = fate_of(number);
    if (fate == Fate::prompt || (fate == Fate::dropped_at_first && attempt > 2) ||
        (fate == Fate::dropped && answer_all)) {
      connection.send(request);
    } else if (fate == Fate::near_the_deadline) {
      const belfry::Duration delay = tight_deadline - 5ms + static_cast<int>(number % 11) * 1ms;
      connection.after(delay).run([&connection, request] { connection.send(request); });
    }
  }

  asio::awaitable<void> make_calls(std::shared_ptr<rpc::Client> client, std::size_t first) {
    for (std::size_t number = first; number < first + calls_each; ++number) {
      const std::string text = std::to_string(number);
      const belfry::TimePoint start = timers.now();
      const rpc::Result result = co_await client->call(text);
      EXPECT_EQ(result.reply, result.status == rpc::Status::replied ? text : "");
      EXPECT_TRUE(result.status != rpc::Status::timed_out || timers.now() - start >= deadline);
      records[number].status = result.status;
      ++records[number].endings;
      if (++ended == close_server_at) server.close();
    }
  }

  void start_client(std::size_t index, std::latch& done) {
    asio::ip::tcp::socket socket(asio::make_strand(io));
    socket.connect(server.endpoint());
    socket.set_option(asio::ip::tcp::no_delay(true));
    const auto client = rpc::Client::start(timers, std::move(socket),
                                           {.call = deadline, .first_pause = 2ms, .idle = 1h});
    for (std::size_t caller = index * callers; caller < (index + 1) * callers; ++caller) {
      asio::co_spawn(client->strand(), make_calls(client, caller * calls_each),
                     [&done](const std::exception_ptr& error) {
                       EXPECT_FALSE(error);
                       done.count_down();
                     });
    }
  }

  /// Returns when the context has run out of work by itself.
  void run_load() {
    std::latch done(clients * callers);
    for (std::size_t index = 0; index < clients; ++index) start_client(index, done);
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread([this] { io.run(); });
    done.wait();
    server.close();
    for (std::jthread& thread : threads) thread.join();
  }

  void TearDown() override {
    for (const CallRecord& record : records) ASSERT_EQ(record.endings, 1);
    // A timer that has just run may still be ending, but one that was left behind would wait.
    timers.inspect([](const belfry::TimerInfo& timer) {
      EXPECT_EQ(timer.state, belfry::TimerInfo::State::running) << timer.name;
    });
    EXPECT_EQ(timers.stats().errors, 0U);
  }

  [[nodiscard]] std::size_t count(rpc::Status status) const {
    return static_cast<std::size_t>(std::ranges::count(records, status, &CallRecord::status));
  }

  belfry::Duration deadline = tight_deadline;
  bool answer_all = false;
  std::size_t close_server_at = 0;  // calls ended
  std::atomic<std::size_t> ended = 0;
  std::vector<CallRecord> records{clients * callers * calls_each};
  belfry::TimerService timers;
  asio::io_context io;
  rpc::Server server{io, timers, 1h, [this](auto& connection, const auto& request) {
                       answer(connection, request);
                     }};
};

TEST_F(RpcLoad, EachCallEndsOnceWhenRepliesRaceTheDeadline) {
  run_load();
  EXPECT_EQ(count(rpc::Status::closed), 0U);
  for (std::size_t number = 0; number < records.size(); ++number) {
    if (fate_of(number) != Fate::dropped) continue;
    ASSERT_EQ(records[number].status, rpc::Status::timed_out);
  }
}

TEST_F(RpcLoad, RetriesBringEachReplyWhenThereIsTime) {
  deadline = 1h;
  answer_all = true;
  run_load();
  EXPECT_EQ(count(rpc::Status::replied), records.size());
}

TEST_F(RpcLoad, EachCallEndsOnceWhenTheServerClosesUnderIt) {
  deadline = 1h;  // so each caller is stuck at its fourth call, which is dropped
  close_server_at = clients * callers * 2;
  run_load();
  EXPECT_GE(count(rpc::Status::replied), close_server_at);
  EXPECT_GE(count(rpc::Status::closed), clients * callers * (calls_each - 3));
  EXPECT_EQ(count(rpc::Status::timed_out), 0U);
}

}  // namespace
