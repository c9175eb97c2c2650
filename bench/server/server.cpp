// A whole RPC server on loopback, with no timeouts, with Asio's and with Belfry's. The differences
// are small beside the machine's drift, so each pass runs all the ways back to back.

#include <algorithm>
#include <array>
#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/post.hpp>
#include <asio/read.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>
#include <deque>
#include <exception>
#include <string>
#include <utility>

#include "harness.hpp"
#include "server/client.hpp"
#include "server/one_timer.hpp"
#include "server/timeouts.hpp"

namespace bench::server {
namespace {

using asio::ip::tcp;

constexpr std::size_t connection_count = 64;

template <class Timeouts>
class Connection {
 public:
  Connection(Socket socket, typename Timeouts::Shared& shared)
      : socket_(std::move(socket)), timeouts_(shared, socket_) {
    socket_.set_option(tcp::no_delay(true));
    // It ends with the exception of the read that finds the client gone.
    asio::co_spawn(socket_.get_executor(), serve(),
                   [this](const std::exception_ptr& /*error*/) { timeouts_.close(); });
  }

  [[nodiscard]] std::size_t calls_in_time() const { return calls_in_time_; }

 private:
  asio::awaitable<void, Strand> serve() {
    constexpr asio::use_awaitable_t<Strand> resume;
    for (Message message{};;) {
      co_await asio::async_read(socket_, asio::buffer(message), resume);
      timeouts_.begin_call();
      co_await asio::post(socket_.get_executor(), resume);  // the work, which ends later
      if (timeouts_.end_call()) ++calls_in_time_;
      co_await asio::async_write(socket_, asio::buffer(message), resume);
    }
  }

  Socket socket_;
  Timeouts timeouts_;
  std::size_t calls_in_time_ = 0;
};

/// The server and its client, joined by sockets. Each has a thread and a CPU.
template <class Timeouts>
class Trial {
 public:
  Trial() {
    tcp::acceptor acceptor(context_, {asio::ip::address_v4::loopback(), 0});
    for (std::size_t i = 0; i < connection_count; ++i) {
      tcp::socket& socket = client_sockets_.emplace_back(client_context_);
      socket.connect(acceptor.local_endpoint());
      socket.set_option(tcp::no_delay(true));
      client_.add_connection(socket.native_handle());
      connections_.emplace_back(acceptor.accept(asio::make_strand(context_)), shared_);
    }
  }

  void run(benchmark::State& state) {
    std::size_t calls = 0;
    run_producers(2, [&](std::size_t side) {
      if (side == 0) {
        context_.run();
      } else {
        calls = load(state);
        client_.hang_up();
      }
    });
    require_all_in_time(state, calls);
  }

  /// The client and the server take turns on one thread, so each run does the same work, and its
  /// instructions can be counted. That is a new thread, as in `run`: a process that has never had a
  /// second one takes shorter ways through its locks and reference counts.
  void run_in_turns(benchmark::State& state) {
    const std::size_t rounds = scaled(std::size_t{800});
    std::size_t calls = 0;
    run_producers(1, [&](std::size_t /*thread*/) {
      for (std::size_t round = 0; round < rounds; ++round) {
        calls += connection_count;
        if (!take_turns_until(calls)) break;
      }
      client_.hang_up();
      context_.run();
    });
    state.counters["operations"] = static_cast<double>(calls);
    require_all_in_time(state, rounds * connection_count);
  }

 private:
  /// Makes one call on each connection. False unless the server has then served `calls` in all.
  bool take_turns_until(std::size_t calls) {
    client_.call_all();
    while (calls_served() < calls && context_.run_one_for(request_timeout) != 0) context_.poll();
    return calls_served() == calls && client_.hear_from_all();
  }

  [[nodiscard]] std::size_t calls_served() const {
    std::size_t in_time = 0;
    for (const auto& connection : connections_) in_time += connection.calls_in_time();
    return in_time;
  }

  void require_all_in_time(benchmark::State& state, std::size_t calls) const {
    require(state, calls > 0 && calls_served() == calls, "a call was lost, or missed its deadline");
  }

  /// Everything but this thread counts as the server, Belfry's own threads included.
  static Duration server_cpu() { return cpu_time() - cpu_time(CLOCK_THREAD_CPUTIME_ID); }

  /// Gives the number of calls, with those of the warm-up, or zero if one was lost.
  std::size_t load(benchmark::State& state) {
    if (!client_.call_for(5ms)) return 0;
    const std::size_t warm_up = client_.calls();
    const auto start = Clock::now();
    const Duration cpu = server_cpu();
    if (!client_.call_for(scaled(40ms))) return 0;
    const std::string way = Timeouts::name;
    state.counters[way + "_cpu_ns"] = per(server_cpu() - cpu, client_.calls());
    state.counters[way + "_calls"] = 1e9 / per(Clock::now() - start, client_.calls());
    return warm_up + client_.calls();
  }

  asio::io_context context_{1};
  typename Timeouts::Shared shared_;
  std::deque<Connection<Timeouts>> connections_;
  asio::io_context client_context_;  // never run: it only makes the sockets
  std::deque<tcp::socket> client_sockets_;
  Client client_;
};

template <class Timeouts>
void try_with(benchmark::State& state) {
  Trial<Timeouts>().run(state);
}

template <class... Ways>
void add_benchmarks() {
  constexpr std::size_t rounds = 48;
  const std::array ways{try_with<Ways>...};
  add({"server", connection_count, static_cast<Passes>(scaled(rounds))}, "all",
      [ways, round = std::size_t{0}](benchmark::State& state) mutable {
        ++round;  // so that each way goes first as often
        for (std::size_t i = 0; i < ways.size(); ++i) ways[(round + i) % ways.size()](state);
      });
  (add({"server_in_turns", connection_count, Passes::one}, Ways::name,
       [](benchmark::State& state) { Trial<Ways>().run_in_turns(state); }),
   ...);
}

}  // namespace
}  // namespace bench::server

void bench::add_server_benchmarks() {
  using namespace server;
  server::add_benchmarks<NoTimeouts, AsioTimeouts, BelfryTimeouts, StoredDeadline, PlainArm>();
}
