#pragma once

#include <asio/bind_cancellation_slot.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/co_spawn.hpp>
#include <belfry/asio.hpp>
#include <belfry/belfry.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "connection.hpp"

namespace rpc {

struct Timeouts {
  belfry::Duration call;         ///< for a call, with all its retries
  belfry::Duration first_pause;  ///< before a request is sent again; it doubles each time
  belfry::Duration idle;         ///< for a server that says nothing
};

enum class Status { replied, timed_out, closed };

struct Result {
  Status status = Status::closed;
  std::string reply;
};

/// Makes any number of calls at once over one connection. Use it on its strand.
class Client {
 public:
  /// The socket is connected, and its executor is a strand. The client lives until it is closed.
  static std::shared_ptr<Client> start(belfry::Scheduler& timers, Socket socket,
                                       Timeouts timeouts) {
    std::shared_ptr<Client> client(new Client(timers, std::move(socket), timeouts));
    asio::co_spawn(client->strand(), read_replies(client), &rethrow);
    return client;
  }

  [[nodiscard]] asio::any_io_executor strand() const { return connection_->strand(); }

  /// Sends the request, and again after each pause, so the server may see it more than once. A
  /// reply to any of them ends the call. Keep the client until then.
  asio::awaitable<Result> call(std::string text) {
    if (!connection_->is_open()) co_return Result{};
    const Message request{++last_id_, std::move(text)};
    const auto call = std::make_shared<Call>();
    call->deadline = connection_->after(timeouts_.call).run_scoped([this, id = request.id] {
      end(id, {Status::timed_out, {}});
    });
    calls_[request.id] = call;

    asio::error_code error;
    for (auto pause = timeouts_.first_pause; !error && calls_.contains(request.id); pause *= 2) {
      connection_->send(request);
      co_await belfry::async_sleep(
          timers_, pause,
          asio::bind_cancellation_slot(call->ended.slot(),
                                       asio::redirect_error(asio::use_awaitable, error)));
    }
    calls_.erase(request.id);  // it is still there if the scheduler has stopped
    co_return std::move(call->result);
  }

  /// Ends each call in progress as `closed`.
  void close() {
    connection_->close();
    while (!calls_.empty()) end(calls_.begin()->first, {Status::closed, {}});
  }

 private:
  struct Call {
    belfry::ScopedTimer deadline;
    asio::cancellation_signal ended;  // cuts the pause short
    Result result;
  };

  Client(belfry::Scheduler& timers, Socket socket, Timeouts timeouts)
      : timers_(timers),
        timeouts_(timeouts),
        connection_(std::make_shared<Connection>(timers, std::move(socket), timeouts.idle)) {}

  static asio::awaitable<void> read_replies(std::shared_ptr<Client> self) {
    for (;;) {
      std::optional<Message> reply = co_await self->connection_->receive();
      if (!reply) break;
      if (!self->calls_.contains(reply->id)) continue;  // a late reply, or a second one
      self->end(reply->id, {Status::replied, std::move(reply->text)});
    }
    self->close();
  }

  /// The deadline's callback need not ask whether the call has ended: on the strand, this cancel is
  /// never too late.
  void end(std::uint64_t id, Result result) {
    const std::shared_ptr<Call> call = calls_.at(id);
    calls_.erase(id);
    call->deadline.cancel();
    call->result = std::move(result);
    call->ended.emit(asio::cancellation_type::terminal);
  }

  belfry::Scheduler& timers_;
  Timeouts timeouts_;
  std::shared_ptr<Connection> connection_;
  std::map<std::uint64_t, std::shared_ptr<Call>> calls_;
  std::uint64_t last_id_ = 0;
};

}  // namespace rpc
