#pragma once

#include <belfry/belfry.hpp>

#include "descriptor.hpp"
#include "probe.hpp"

namespace bench::loop {

/// A TimerLoop in an epoll loop that takes its timeout from it, and never calls fd().
class Belfry {
 public:
  static constexpr const char* name = "belfry";

  struct Timer {
    Timer(Belfry& /*loop*/, Probe& target) : probe(&target) {}
    Probe* probe;
    belfry::TimerId id;
  };

  void start(Timer& timer, Duration delay) {
    timer.id = timers_.run_after(delay, Call{timer.probe});
  }
  void start_at(Timer& timer, Clock::time_point when) {
    timer.id = timers_.run_at(when, Call{timer.probe});
  }
  void repeat(Timer& timer, Duration period) {
    timer.id = timers_.run_every(period, Call{timer.probe});
  }
  void cancel(Timer& timer) { timers_.cancel(timer.id); }
  void postpone(Timer& timer, Duration delay) { timers_.reset(timer.id, delay); }
  /// Postpones it by the delay with which it was started.
  void refresh(Timer& timer, Duration /*delay*/) { timers_.refresh(timer.id); }
  void post_low(Probe& probe) {
    timers_.after(0s).priority(belfry::Priority::low).run(Call{&probe});
  }

  /// The timers' part of one turn. Gives the milliseconds to wait for the next, or -1.
  int turn() {
    timers_.run_due(64);
    return timers_.timeout_ms();
  }

  /// Turns, and calls `handle` when `fd` is readable, until that gives false.
  template <class Handler>
  void serve(int fd, Handler& handle) {
    epoll_.watch(fd);
    for (bool more = true; more; timers_.run_due()) {
      if (!epoll_.wait(timers_.timeout_ms()).empty()) more = handle();
    }
  }

 protected:
  belfry::TimerLoop timers_;
  Epoll epoll_;
};

/// Polls fd() with the rest, and calls run_due only when that is readable.
struct BelfryPolled : Belfry {
  static constexpr const char* name = "belfry_fd";

  template <class Handler>
  void serve(int fd, Handler& handle) {
    epoll_.watch(fd);
    epoll_.watch(timers_.fd());
    for (bool more = true; more;) {
      for (const epoll_event& event : epoll_.wait(-1)) {
        if (event.data.fd == fd) {
          more = handle();
        } else {
          timers_.run_due();
        }
      }
    }
  }
};

struct BelfrySlack : Belfry {
  static constexpr const char* name = "belfry_slack";
  void start(Timer& timer, Duration delay) {
    timer.id = timers_.after(delay).slack(1s).run(Call{timer.probe});
  }
};

}  // namespace bench::loop
