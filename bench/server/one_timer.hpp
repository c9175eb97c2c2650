#pragma once

// The cheapest ways to keep the promises of timeouts.hpp. One timer serves as the deadline of the
// latest call. If it expires and that call has ended, it goes on as the idle timeout.

#include <asio/steady_timer.hpp>
#include <belfry/asio.hpp>
#include <belfry/belfry.hpp>
#include <utility>

#include "harness.hpp"
#include "server/timeouts.hpp"

namespace bench::server {

/// A call only stores its time. The steady_timer waits again when it finds that it woke too soon.
class StoredDeadline {
 public:
  static constexpr const char* name = "asio_stored";
  struct Shared {};

  StoredDeadline(Shared& /*shared*/, Socket& socket)
      : socket_(socket), timer_(socket.get_executor()) {
    wait_for(request_timeout);
  }

  void begin_call() {
    last_call_ = Clock::now();
    in_call_ = true;
    if (limit_ != request_timeout) wait_for(request_timeout);
  }
  bool end_call() { return std::exchange(in_call_, false) && socket_.is_open(); }
  void close() {
    closed_ = true;
    timer_.cancel();
  }

 private:
  void wait_for(Duration limit) {
    limit_ = limit;
    timer_.expires_at(last_call_ + limit);
    timer_.async_wait([this](const asio::error_code& error) {
      if (!error && !closed_) on_expiry();
    });
  }

  void on_expiry() {
    if (Clock::now() < last_call_ + limit_) return wait_for(limit_);
    if (in_call_ || limit_ == idle_timeout) return socket_.close();
    wait_for(idle_timeout);
  }

  Socket& socket_;
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Strand> timer_;
  Clock::time_point last_call_ = Clock::now();
  Duration limit_{};
  bool in_call_ = false;
  bool closed_ = false;
};

/// A call arms a Timer, which has no hint.
class PlainArm {
 public:
  static constexpr const char* name = "belfry_arm";
  using Shared = belfry::TimerService;

  PlainArm(Shared& timers, Socket& socket)
      : socket_(socket),
        timer_(timers.after(request_timeout)
                   .via(belfry::asio_executor(socket.get_executor()))
                   .make_timer([this] { on_expiry(); })) {
    timer_.arm();
  }

  void begin_call() {
    timer_.arm();
    stage_ = Stage::in_call;
  }
  bool end_call() {
    return std::exchange(stage_, Stage::replied) == Stage::in_call && socket_.is_open();
  }
  void close() { timer_.disarm(); }

 private:
  enum class Stage { in_call, replied, idle };

  void on_expiry() {
    if (stage_ != Stage::replied) return socket_.close();
    stage_ = Stage::idle;
    timer_.arm(idle_timeout - request_timeout);
  }

  Socket& socket_;
  Stage stage_ = Stage::replied;
  belfry::Timer timer_;
};

}  // namespace bench::server
