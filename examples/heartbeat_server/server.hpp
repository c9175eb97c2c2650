#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <memory>
#include <utility>

#include "session.hpp"

namespace heartbeat {

/// Gives a Session to each of the first `clients` that connect to a free loopback port. The
/// io_context runs out of work when they have all gone. Keep the server until then.
template <class Timer>
class Server {
 public:
  Server(asio::io_context& io, Timing timing, int clients)
      : io_(io), timing_(timing), acceptor_(io, {asio::ip::address_v4::loopback(), 0}) {
    accept(clients);
  }

  [[nodiscard]] asio::ip::tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }

 private:
  void accept(int left) {
    if (left == 0) return;
    const asio::any_io_executor strand = asio::make_strand(io_);
    acceptor_.async_accept(
        strand, [this, left, strand](asio::error_code error, asio::ip::tcp::socket socket) {
          if (error) return;
          socket.set_option(asio::ip::tcp::no_delay(true));
          asio::post(strand, [session = std::make_shared<Session<Timer>>(
                                  std::move(socket), timing_)] { session->start(); });
          accept(left - 1);
        });
  }

  asio::io_context& io_;
  Timing timing_;
  asio::ip::tcp::acceptor acceptor_;
};

}  // namespace heartbeat
