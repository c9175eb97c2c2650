#pragma once

// An ordinary WebSocket echo server on Beast. Nothing in it knows of Belfry, and all its timers are
// inside Beast. Its test still plays each timeout on virtual time.

#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

// After <utility>, which Boost 1.74 needs and does not include.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace echo {

namespace beast = boost::beast;
namespace websocket = beast::websocket;
using Tcp = boost::asio::ip::tcp;

inline constexpr std::chrono::seconds handshake_timeout{10};
/// Beast sends a ping when half of this has passed in silence.
inline constexpr std::chrono::seconds idle_timeout{60};
/// Even a lively client must then connect again, which lets a load balancer move it.
inline constexpr std::chrono::hours longest_session{2};

/// What a server has seen.
struct Statistics {
  int connections = 0;
  int handshakes = 0;
  int pongs = 0;
  std::vector<beast::error_code> endings;
};

/// Keeps itself alive until its connection ends.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Tcp::socket socket, Statistics& statistics)
      : stream_(std::move(socket)), statistics_(statistics) {}

  void start() {
    ++statistics_.connections;
    stream_.next_layer().expires_after(longest_session);
    stream_.set_option(websocket::stream_base::timeout{.handshake_timeout = handshake_timeout,
                                                       .idle_timeout = idle_timeout,
                                                       .keep_alive_pings = true});
    stream_.control_callback([this](websocket::frame_type kind, beast::string_view /*payload*/) {
      if (kind == websocket::frame_type::pong) ++statistics_.pongs;
    });
    stream_.async_accept(Continue{shared_from_this(), &Session::on_handshake});
  }

 private:
  /// The handler of each operation: it takes the next step, unless the connection has failed.
  struct Continue {
    void operator()(beast::error_code error, std::size_t /*bytes*/ = 0) const {
      if (error) return session->statistics_.endings.push_back(error);
      (*session.*step)();
    }

    std::shared_ptr<Session> session;
    void (Session::*step)();
  };

  void on_handshake() {
    ++statistics_.handshakes;
    read();
  }

  void read() {
    message_.clear();
    stream_.async_read(message_, Continue{shared_from_this(), &Session::reply});
  }

  void reply() {
    stream_.text(stream_.got_text());
    stream_.async_write(message_.data(), Continue{shared_from_this(), &Session::read});
  }

  websocket::stream<beast::tcp_stream, false> stream_;  // false: no compression
  beast::flat_buffer message_;
  Statistics& statistics_;
};

/// Listens on a free loopback port. One thread runs its context.
class Server {
 public:
  explicit Server(boost::asio::io_context& io)
      : acceptor_(io, {boost::asio::ip::address_v4::loopback(), 0}) {
    accept();
  }

  [[nodiscard]] Tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }

 private:
  void accept() {
    acceptor_.async_accept([this](beast::error_code error, Tcp::socket socket) {
      if (error) return;
      socket.set_option(Tcp::no_delay(true));
      std::make_shared<Session>(std::move(socket), statistics_)->start();
      accept();
    });
  }

  Tcp::acceptor acceptor_;
  Statistics statistics_;
};

}  // namespace echo
