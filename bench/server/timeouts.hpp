#pragma once

// Three ways to give a connection a deadline for each call, and an idle timeout. Either closes the
// socket when it expires. A connection outlives every handler of its io_context.

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <belfry/asio.hpp>
#include <belfry/belfry.hpp>
#include <cstdint>

#include "harness.hpp"

namespace bench::server {

using Strand = asio::strand<asio::io_context::executor_type>;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Strand>;

struct NoTimeouts {
  static constexpr const char* name = "none";
  /// What all connections share.
  struct Shared {};

  NoTimeouts(Shared& /*shared*/, Socket& /*socket*/) {}
  void begin_call() {}
  /// False if the call's deadline was not pending.
  bool end_call() { return true; }
  void close() {}
};

/// Both timers are reused, and name their executor's type. A call only notes the time for the idle
/// timer, which sets itself again when it wakes too soon.
class AsioTimeouts {
 public:
  static constexpr const char* name = "asio";
  struct Shared {};

  AsioTimeouts(Shared& /*shared*/, Socket& socket)
      : socket_(socket), deadline_(socket.get_executor()), idle_(socket.get_executor()) {
    watch_idle();
  }

  void begin_call() {
    last_call_ = Clock::now();
    deadline_.expires_at(last_call_ + request_timeout);
    deadline_.async_wait([this, call = calls_ended_](const asio::error_code& error) {
      if (!error && call == calls_ended_) socket_.close();  // a cancel may have come too late
    });
  }
  bool end_call() {
    ++calls_ended_;
    return deadline_.cancel() == 1;
  }
  void close() {
    deadline_.cancel();
    idle_.cancel();
  }

 private:
  using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Strand>;

  void watch_idle() {
    idle_.expires_at(last_call_ + idle_timeout);
    idle_.async_wait([this](const asio::error_code& error) {
      if (error) return;
      if (Clock::now() < last_call_ + idle_timeout) {
        watch_idle();
      } else {
        socket_.close();
      }
    });
  }

  Socket& socket_;
  Timer deadline_;
  Timer idle_;
  Clock::time_point last_call_ = Clock::now();
  std::uint64_t calls_ended_ = 0;
};

/// A coarse one-shot for each call and a Timer that each call arms, on the strand and in a group.
class BelfryTimeouts {
 public:
  static constexpr const char* name = "belfry";
  using Shared = belfry::TimerService;

  BelfryTimeouts(Shared& timers, Socket& socket)
      : timers_(timers),
        socket_(socket),
        group_(timers),
        deadline_(timers.after(request_timeout)
                      .coarse(10ms)
                      .via(belfry::asio_executor(socket.get_executor()))
                      .in(group_)),
        idle_(deadline_.after(idle_timeout).make_timer([this] { socket_.close(); })) {
    idle_.arm();
  }

  void begin_call() {
    idle_.arm();
    call_ = deadline_.run([this] { socket_.close(); });
  }
  bool end_call() { return timers_.cancel(call_) == belfry::CancelResult::cancelled; }
  void close() { group_.close_and_wait(); }

 private:
  belfry::Scheduler& timers_;
  Socket& socket_;
  belfry::TimerGroup group_;
  belfry::Schedule deadline_;
  belfry::Timer idle_;
  belfry::TimerId call_;
};

}  // namespace bench::server
