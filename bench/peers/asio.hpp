#pragma once

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <belfry/options.hpp>
#include <thread>

#include "probe.hpp"

namespace bench {

/// Runs callbacks on the thread that waits for the timers.
struct OnTimerThread {
  static constexpr const char* name = "asio";

  Call runner(Probe& probe) { return {&probe}; }
  void post(asio::io_context& timers, Probe& probe) { asio::post(timers, Call{&probe}); }
  void stop() {}
};

/// Gives callbacks to as many other threads as Belfry has by default, so that one which blocks
/// delays no timer.
class OnThreadPool {
 public:
  static constexpr const char* name = "asio_pool";

  auto runner(Probe& probe) {
    return [this, &probe] { asio::post(pool_, Call{&probe}); };
  }
  /// A post has no deadline, so it need not pass through the timer thread.
  void post(asio::io_context& /*timers*/, Probe& probe) { asio::post(pool_, Call{&probe}); }
  void stop() {
    pool_.stop();
    pool_.join();
  }

 private:
  asio::thread_pool pool_{belfry::default_workers()};
};

/// One thread runs an io_context. Timers are reused, and name their executor's type, which saves
/// Asio the type-erased one.
template <class Callbacks>
class AsioWith {
 public:
  static constexpr const char* name = Callbacks::name;
  static constexpr bool timer_is_only_an_id = false;

  struct Timer {
    Timer(AsioWith& peer, Probe& target) : probe(&target), timer(peer.context_) {}
    Probe* probe;
    asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, asio::io_context::executor_type>
        timer;
  };

  ~AsioWith() { stop(); }

  void start(Timer& timer, Duration delay) { start_at(timer, Clock::now() + delay); }
  void start_at(Timer& timer, Clock::time_point when) {
    timer.timer.expires_at(when);
    timer.timer.async_wait([run = callbacks_.runner(*timer.probe)](const asio::error_code& error) {
      if (!error) run();
    });
  }
  void start_critical(Timer& timer, Clock::time_point when) { start_at(timer, when); }
  void repeat(Timer& timer, Duration period) { repeat_at(timer, Clock::now() + period, period); }
  void cancel(Timer& timer) { timer.timer.cancel(); }
  void postpone(Timer& timer, Duration delay) { start(timer, delay); }
  void post(Probe& probe) { callbacks_.post(context_, probe); }
  void post_low(Probe& probe) { post(probe); }
  void expect(Duration /*delay*/) {}
  void stop() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
    callbacks_.stop();
  }

 protected:
  void repeat_at(Timer& timer, Clock::time_point when, Duration period) {
    timer.timer.expires_at(when);
    timer.timer.async_wait([this, &timer, when, period](const asio::error_code& error) {
      if (error) return;
      callbacks_.runner (*timer.probe)();
      repeat_at(timer, when + period, period);
    });
  }

 private:
  Callbacks callbacks_;
  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
  std::thread thread_{[this] { context_.run(); }};
};

using Asio = AsioWith<OnTimerThread>;
using AsioPool = AsioWith<OnThreadPool>;

}  // namespace bench
