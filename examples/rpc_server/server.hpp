#pragma once

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <belfry/asio.hpp>
#include <belfry/belfry.hpp>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <set>
#include <utility>

#include "connection.hpp"

namespace rpc {

/// Gets each request on its connection's strand. It sends the reply now, from a timer of that
/// connection, or never. If it throws, the connection is closed.
using Service = std::function<void(Connection&, Message)>;

/// Serves one connection until it is closed. Spawn it on the connection's strand.
inline asio::awaitable<void> serve(std::shared_ptr<Connection> connection, Service service) {
  for (;;) {
    std::optional<Message> request = co_await connection->receive();
    if (!request) break;
    service(*connection, std::move(*request));
  }
}

/// Listens on a free loopback port. Keep it until the io_context has stopped running.
class Server {
 public:
  Server(asio::io_context& io, belfry::Scheduler& timers, belfry::Duration idle_timeout,
         Service service)
      : io_(io),
        timers_(timers),
        idle_timeout_(idle_timeout),
        service_(std::move(service)),
        acceptor_(asio::make_strand(io), {asio::ip::address_v4::loopback(), 0}),
        endpoint_(acceptor_.local_endpoint()) {
    asio::co_spawn(acceptor_.get_executor(), accept(), &rethrow);
  }

  [[nodiscard]] asio::ip::tcp::endpoint endpoint() const { return endpoint_; }

  /// Stops listening and closes every connection. Any thread may call it.
  void close() {
    asio::post(acceptor_.get_executor(), [this] {
      acceptor_.close();
      for (const auto& connection : connections_) {
        asio::post(connection->strand(), [connection] { connection->close(); });
      }
    });
  }

 private:
  asio::awaitable<void> accept() {
    while (acceptor_.is_open()) {
      asio::ip::tcp::socket socket(asio::make_strand(io_));
      asio::error_code error;
      co_await acceptor_.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
      if (!acceptor_.is_open()) break;
      if (error) {  // out of descriptors, perhaps
        co_await belfry::async_sleep(timers_, std::chrono::milliseconds(100), asio::use_awaitable);
      } else {
        socket.set_option(asio::ip::tcp::no_delay(true));
        start(std::make_shared<Connection>(timers_, std::move(socket), idle_timeout_));
      }
    }
  }

  void start(const std::shared_ptr<Connection>& connection) {
    connections_.insert(connection);
    asio::co_spawn(connection->strand(), serve(connection, service_),
                   [this, connection](const std::exception_ptr& /*from_service*/) {
                     connection->close();
                     asio::post(acceptor_.get_executor(),
                                [this, connection] { connections_.erase(connection); });
                   });
  }

  asio::io_context& io_;
  belfry::Scheduler& timers_;
  belfry::Duration idle_timeout_;
  Service service_;
  asio::ip::tcp::acceptor acceptor_;  // its strand also guards connections_
  asio::ip::tcp::endpoint endpoint_;
  std::set<std::shared_ptr<Connection>> connections_;
};

}  // namespace rpc
