#pragma once

// ev.h and libevent's headers define the same names, so no file may include both.

#include <ev.h>

#include <memory>

#include "probe.hpp"

namespace bench::loop {

/// libev on epoll. Watchers are reused, and delays count from the time that the loop has cached.
class Libev {
 public:
  static constexpr const char* name = "libev";

  struct Timer {
    Timer(Libev& /*loop*/, Probe& target) {
      ev_timer_init(&watcher, expire, 0, 0);
      watcher.data = &target;
    }
    ev_timer watcher{};
  };

  void start(Timer& timer, Duration delay) {
    ev_timer_set(&timer.watcher, seconds(delay), 0);
    ev_timer_start(loop_.get(), &timer.watcher);
  }
  void start_at(Timer& timer, Clock::time_point when) {
    ev_now_update(loop_.get());
    start(timer, when - Clock::now());
  }
  void repeat(Timer& timer, Duration period) {
    ev_timer_set(&timer.watcher, seconds(period), seconds(period));
    ev_timer_start(loop_.get(), &timer.watcher);
  }
  void cancel(Timer& timer) { ev_timer_stop(loop_.get(), &timer.watcher); }
  void postpone(Timer& timer, Duration delay) {
    timer.watcher.repeat = seconds(delay);
    ev_timer_again(loop_.get(), &timer.watcher);
  }
  void refresh(Timer& timer, Duration delay) { postpone(timer, delay); }

  /// libev has no limit on a turn's callbacks, and does not tell its timeout.
  int turn() {
    ev_run(loop_.get(), EVRUN_NOWAIT);
    return 1;
  }

  template <class Handler>
  void serve(int fd, Handler& handle) {
    ev_io readable{};
    ev_io_init(&readable, on_readable<Handler>, fd, EV_READ);
    readable.data = &handle;
    ev_io_start(loop_.get(), &readable);
    ev_run(loop_.get(), 0);
    ev_io_stop(loop_.get(), &readable);
  }

 private:
  static double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

  static void expire(struct ev_loop* /*loop*/, ev_timer* watcher, int /*events*/) {
    static_cast<Probe*>(watcher->data)->fire();
  }

  template <class Handler>
  static void on_readable(struct ev_loop* loop, ev_io* watcher, int /*events*/) {
    if (!(*static_cast<Handler*>(watcher->data))()) ev_break(loop, EVBREAK_ONE);
  }

  std::unique_ptr<struct ev_loop, decltype(&ev_loop_destroy)> loop_{
      ev_loop_new(unsigned{EVBACKEND_EPOLL} | unsigned{EVFLAG_NOENV}), ev_loop_destroy};
};

}  // namespace bench::loop
