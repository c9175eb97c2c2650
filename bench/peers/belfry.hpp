#pragma once

#include <belfry/belfry.hpp>
#include <memory>
#include <utility>

#include "probe.hpp"

namespace bench {

/// Every adapter has these members. A Timer is made once and started any number of times, as a
/// server would keep one for each connection.
class Belfry {
 public:
  static constexpr const char* name = "belfry";
  /// Whether a pending timer lives on without its Timer.
  static constexpr bool timer_is_only_an_id = true;

  struct Timer {
    Timer(Belfry& /*peer*/, Probe& target) : probe(&target) {}
    Probe* probe;
    belfry::TimerId id;
  };

  Belfry() = default;
  explicit Belfry(belfry::Options options) : service_(std::move(options)) {}

  void start(Timer& timer, Duration delay) {
    timer.id = service_.run_after(delay, Call{timer.probe});
  }
  void start_at(Timer& timer, Clock::time_point when) { service_.run_at(when, Call{timer.probe}); }
  void repeat(Timer& timer, Duration period) {
    timer.id = service_.run_every(period, Call{timer.probe});
  }
  void cancel(Timer& timer) { service_.cancel(timer.id); }
  void postpone(Timer& timer, Duration delay) { service_.reset(timer.id, delay); }
  void post(Probe& probe) { service_.post(Call{&probe}); }
  /// Says that many timers will have this same delay.
  void expect(Duration /*delay*/) {}
  /// No callback runs after this.
  void stop() { service_.stop(); }

 protected:
  struct Call {
    void operator()() const { probe->fire(); }
    Probe* probe;
  };

  belfry::TimerService service_;
};

/// A capture with a destructor, as a std::shared_ptr is, rules out cancel's short cut. This one
/// owns nothing, so the figure leaves out the user's own reference counting.
struct BelfryDestructor : Belfry {
  static constexpr const char* name = "belfry_destructor";
  void start(Timer& timer, Duration delay) {
    timer.id = service_.run_after(
        delay, [probe = timer.probe, owner = std::shared_ptr<void>()] { probe->fire(); });
  }
};

struct BelfryPrecise : Belfry {
  static constexpr const char* name = "belfry_precise";
  void start_at(Timer& timer, Clock::time_point when) {
    service_.at(when).precise().run(Call{timer.probe});
  }
};

struct BelfryNotEarly : Belfry {
  static constexpr const char* name = "belfry_not_early";
  BelfryNotEarly() : Belfry({.wake_early = false}) {}
};

}  // namespace bench
