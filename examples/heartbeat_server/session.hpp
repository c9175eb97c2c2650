#pragma once

// An ordinary Asio session. Nothing in it knows of Belfry: `Timer` is asio::steady_timer or
// belfry::AsioTimer.

#include <array>
#include <asio/buffer.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/write.hpp>
#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>

namespace heartbeat {

using Socket = asio::generic::stream_protocol::socket;
using Duration = std::chrono::steady_clock::duration;

/// The server sends one of these bytes. Any byte from the client answers it.
inline constexpr char beat = 'B';
inline constexpr char retry = 'R';

struct Timing {
  Duration period;       // from an answer to the next beat
  Duration first_pause;  // from a beat to its first retry; each later pause is twice as long
  Duration idle;         // the silence after which the server hangs up
};

/// Keeps one client awake, or finds out that it has gone. The socket's executor must be a strand.
template <class Timer>
class Session : public std::enable_shared_from_this<Session<Timer>> {
 public:
  Session(Socket socket, Timing timing)
      : socket_(std::move(socket)),
        timing_(timing),
        next_send_(socket_.get_executor()),
        idle_(socket_.get_executor()) {}

  /// Call it on the strand. The session then keeps itself alive until the connection is closed.
  void start() {
    socket_.non_blocking(true);
    listen();
  }

 private:
  void listen() {
    ++answers_;
    send_after(timing_.period, beat, timing_.first_pause);
    idle_.expires_after(timing_.idle);
    idle_.async_wait(unless_answered([this] { close(); }));
    socket_.async_read_some(
        asio::buffer(received_),
        [self = this->shared_from_this()](asio::error_code error, std::size_t /*size*/) {
          error || !self->socket_.is_open() ? self->close() : self->listen();
        });
  }

  void send_after(Duration delay, char message, Duration pause) {
    next_send_.expires_after(delay);
    next_send_.async_wait(unless_answered([this, message, pause] {
      asio::error_code error;  // a client that lets the socket's buffer fill has gone too
      asio::write(socket_, asio::buffer(&message, 1), error);
      error ? close() : send_after(pause, retry, 2 * pause);
    }));
  }

  /// A cancel is too late for a handler that is already queued, so this one checks for itself.
  auto unless_answered(auto action) {
    return [self = this->shared_from_this(), answers = answers_, action](asio::error_code error) {
      if (!error && answers == self->answers_) action();
    };
  }

  void close() {
    next_send_.cancel();
    idle_.cancel();
    asio::error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): it is `ignored` again
  }

  Socket socket_;
  Timing timing_;
  Timer next_send_;
  Timer idle_;
  std::array<char, 64> received_{};
  std::size_t answers_ = 0;
};

}  // namespace heartbeat
