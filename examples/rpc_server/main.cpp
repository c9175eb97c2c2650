// An RPC server and its client on loopback, with Asio for the I/O and Belfry for every timeout.
// connection.hpp has the idle timeout and the close; client.hpp has the deadline and the retries.
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/strand.hpp>
#include <atomic>
#include <belfry/belfry.hpp>
#include <exception>
#include <iostream>
#include <thread>

#include "client.hpp"
#include "server.hpp"

using namespace std::chrono_literals;

namespace {

/// Echoes, but not always at once.
void answer(rpc::Connection& connection, const rpc::Message& request) {
  static std::atomic<int> flaky_requests = 0;
  if (request.text == "ignored") return;
  if (request.text == "flaky" && ++flaky_requests < 3) return;
  if (request.text == "hang up") return connection.close();
  if (request.text != "slow") return connection.send(request);
  connection.after(30ms).run([&connection, request] { connection.send(request); });
}

asio::awaitable<void> make_calls(std::shared_ptr<rpc::Client> client) {
  for (const char* text : {"hello", "slow", "flaky", "ignored", "hang up"}) {
    const rpc::Result result = co_await client->call(text);
    std::cout << text << ": ";
    if (result.status == rpc::Status::replied) std::cout << "replied \"" << result.reply << "\"\n";
    if (result.status == rpc::Status::timed_out) std::cout << "timed out\n";
    if (result.status == rpc::Status::closed) std::cout << "closed\n";
  }
}

}  // namespace

int main() {
  belfry::TimerService timers;
  asio::io_context io;
  rpc::Server server(io, timers, 30s, answer);

  asio::ip::tcp::socket socket(asio::make_strand(io));
  socket.connect(server.endpoint());
  const auto client =
      rpc::Client::start(timers, std::move(socket), {.call = 2s, .first_pause = 10ms, .idle = 30s});
  asio::co_spawn(client->strand(), make_calls(client), [&server](std::exception_ptr error) {
    server.close();
    rpc::rethrow(error);
  });

  const std::jthread second([&io] { io.run(); });
  io.run();
}

// Output:
// hello: replied "hello"
// slow: replied "slow"
// flaky: replied "flaky"
// ignored: timed out
// hang up: closed
