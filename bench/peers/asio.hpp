#pragma once

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <thread>

#include "probe.hpp"

namespace bench {

/// One thread runs an io_context. Timers are reused, and name their executor's type, which saves
/// Asio the type-erased one.
class Asio {
 public:
  static constexpr const char* name = "asio";
  static constexpr bool timer_is_only_an_id = false;

  struct Timer {
    Timer(Asio& peer, Probe& target) : probe(&target), timer(peer.context_) {}
    Probe* probe;
    asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, asio::io_context::executor_type>
        timer;
  };

  ~Asio() { stop(); }

  void start(Timer& timer, Duration delay) { start_at(timer, Clock::now() + delay); }
  void start_at(Timer& timer, Clock::time_point when) {
    timer.timer.expires_at(when);
    timer.timer.async_wait([probe = timer.probe](const asio::error_code& error) {
      if (!error) probe->fire();
    });
  }
  void start_critical(Timer& timer, Clock::time_point when) { start_at(timer, when); }
  void repeat(Timer& timer, Duration period) { repeat_at(timer, Clock::now() + period, period); }
  void cancel(Timer& timer) { timer.timer.cancel(); }
  void postpone(Timer& timer, Duration delay) { start(timer, delay); }
  void post(Probe& probe) {
    asio::post(context_, [&probe] { probe.fire(); });
  }
  void post_low(Probe& probe) { post(probe); }
  void expect(Duration /*delay*/) {}
  void stop() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
  }

 protected:
  void repeat_at(Timer& timer, Clock::time_point when, Duration period) {
    timer.timer.expires_at(when);
    timer.timer.async_wait([this, &timer, when, period](const asio::error_code& error) {
      if (error) return;
      timer.probe->fire();
      repeat_at(timer, when + period, period);
    });
  }

 private:
  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
  std::thread thread_{[this] { context_.run(); }};
};

}  // namespace bench
