#pragma once

// Belfry's plainest calls, on each driver and with each option that is measured.

#include <poll.h>

#include <belfry/belfry.hpp>
#include <thread>
#include <utility>

#include "probe.hpp"

namespace bench {

/// Every adapter has these members. A Timer is made once and started any number of times, as a
/// server would keep one for each connection.
template <class Driver>
class BelfryOn {
 public:
  static constexpr const char* name = "belfry";
  /// Whether a pending timer lives on without its Timer.
  static constexpr bool timer_is_only_an_id = true;

  struct Timer {
    Timer(BelfryOn& /*peer*/, Probe& target) : probe(&target) {}
    Probe* probe;
    belfry::TimerId id;
  };

  BelfryOn() = default;
  explicit BelfryOn(belfry::Options options) : timers_(std::move(options)) {}

  void start(Timer& timer, Duration delay) {
    timer.id = timers_.run_after(delay, Call{timer.probe});
  }
  /// Leaves the Timer as it is, so the callback may start it again at once.
  void start_at(Timer& timer, Clock::time_point when) { timers_.run_at(when, Call{timer.probe}); }
  /// The same at the highest priority, where there are priorities. The callback runs on the thread
  /// that looks for due timers.
  void start_critical(Timer& timer, Clock::time_point when) {
    timers_.at(when)
        .priority(belfry::Priority::critical)
        .via(belfry::Executor::direct())
        .run(Call{timer.probe});
  }
  void repeat(Timer& timer, Duration period) {
    timer.id = timers_.run_every(period, Call{timer.probe});
  }
  void cancel(Timer& timer) { timers_.cancel(timer.id); }
  void cancel_and_wait(Timer& timer) { timers_.cancel_and_wait(timer.id); }
  void postpone(Timer& timer, Duration delay) { timers_.reset(timer.id, delay); }
  void post(Probe& probe) { timers_.post(Call{&probe}); }
  void post_low(Probe& probe) {
    timers_.after(0s).priority(belfry::Priority::low).run(Call{&probe});
  }
  /// Says that many timers will have this same delay. It comes before they are made.
  void expect(Duration /*delay*/) {}
  /// No callback runs after this.
  void stop() { timers_.stop(); }

  belfry::Scheduler& scheduler() { return timers_; }

 private:
  Driver timers_;
};

using Belfry = BelfryOn<belfry::TimerService>;

/// A TimerLoop, and a thread that does nothing but poll it.
class PolledLoop : public belfry::TimerLoop {
 public:
  ~PolledLoop() override { stop(); }

  void stop() {
    if (!thread_.joinable()) return;
    post([this] { stopping_ = true; });
    thread_.join();
  }

 private:
  void serve() {
    for (pollfd ready{fd(), POLLIN, 0}; !stopping_; run_due()) poll(&ready, 1, -1);
  }

  bool stopping_ = false;
  std::thread thread_{[this] { serve(); }};
};

struct BelfryLoop : BelfryOn<PolledLoop> {
  static constexpr const char* name = "belfry_loop";
};

struct BelfryNoPool : Belfry {
  static constexpr const char* name = "belfry_no_pool";
  BelfryNoPool() : Belfry({.workers = 0}) {}
};

struct BelfryNotEarly : Belfry {
  static constexpr const char* name = "belfry_not_early";
  BelfryNotEarly() : Belfry({.wake_early = false}) {}
};

struct BelfryPrecise : Belfry {
  static constexpr const char* name = "belfry_precise";
  void start_at(Timer& timer, Clock::time_point when) {
    scheduler().at(when).precise().run(Call{timer.probe});
  }
};

}  // namespace bench
