#pragma once

#include <asio/awaitable.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/read_until.hpp>
#include <asio/redirect_error.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>
#include <belfry/asio.hpp>
#include <belfry/belfry.hpp>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace rpc {

using Socket = asio::generic::stream_protocol::socket;

/// A request or its reply. On the wire it is one line: the id, a space and the text.
struct Message {
  std::uint64_t id = 0;
  std::string text;
};

/// For co_spawn: lets a coroutine's exception leave through io_context::run.
inline void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

/// One end of a connection, which closes itself when the peer has been silent for too long.
///
/// The socket's executor must be a strand. Every member is called there, and the timers run there
/// too, so none can start once another handler has cancelled it, and nothing needs a lock.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(belfry::Scheduler& timers, Socket socket, belfry::Duration idle_timeout)
      : socket_(std::move(socket)),
        group_(timers),
        schedule_(timers.after(idle_timeout)
                      .coarse(std::chrono::milliseconds(5))
                      .via(belfry::asio_executor(socket_.get_executor()))
                      .in(group_)),
        idle_(schedule_.label("rpc idle timeout").make_timer([this] { close(); })) {}
  ~Connection() { group_.close_and_wait(); }

  /// For timers that run on the strand and end with the connection.
  [[nodiscard]] belfry::Schedule after(belfry::Duration delay) const {
    return schedule_.after(delay);
  }
  [[nodiscard]] asio::any_io_executor strand() { return socket_.get_executor(); }
  [[nodiscard]] bool is_open() const { return socket_.is_open(); }

  /// The next message; empty once the connection is closed.
  asio::awaitable<std::optional<Message>> receive() {
    idle_.arm();
    asio::error_code error;
    const std::size_t size =
        co_await asio::async_read_until(socket_, asio::dynamic_buffer(received_, longest_line),
                                        '\n', asio::redirect_error(asio::use_awaitable, error));
    std::optional<Message> message = error || !is_open() ? std::nullopt : take_line(size);
    if (!message) close();
    co_return message;
  }

  /// The text must have no line break.
  void send(const Message& message) {
    if (!is_open()) return;
    unsent_ += std::to_string(message.id) + ' ' + message.text + '\n';
    if (unsent_.size() > most_unsent) return close();  // the peer does not read
    if (sending_.empty()) flush();
  }

  /// No timer of this connection runs after this, even one that is queued on the strand.
  void close() {
    group_.close();
    asio::error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): it is `ignored` again
  }

 private:
  static constexpr std::size_t longest_line = 65'536;
  static constexpr std::size_t most_unsent = 16 * longest_line;

  std::optional<Message> take_line(std::size_t size) {
    Message message;
    const char* const end = received_.data() + size - 1;
    const auto [space, error] = std::from_chars(received_.data(), end, message.id);
    if (error != std::errc() || *space != ' ') return std::nullopt;
    message.text.assign(space + 1, end);
    received_.erase(0, size);
    return message;
  }

  void flush() {
    sending_ = std::exchange(unsent_, {});
    if (sending_.empty()) return;
    asio::async_write(socket_, asio::buffer(sending_),
                      [self = shared_from_this()](asio::error_code error, std::size_t /*size*/) {
                        if (error) {
                          self->close();
                        } else {
                          self->flush();
                        }
                      });
  }

  Socket socket_;
  std::string received_;
  std::string unsent_;
  std::string sending_;
  belfry::TimerGroup group_;
  belfry::Schedule schedule_;
  belfry::Timer idle_;
};

}  // namespace rpc
