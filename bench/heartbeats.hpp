#pragma once

// What it costs to keep 100,000 heartbeats of a second going, when they are evenly spread.

#include <cstdint>
#include <optional>

#include "harness.hpp"

namespace bench {

/// The load and its measurement, for a service or for a loop.
template <class Peer>
class Heartbeats {
 public:
  static Duration period() { return scaled(1s); }
  static Duration between_looks() { return period() / 10; }

  explicit Heartbeats(Peer& peer) : peer_(peer), timers_(peer, fired_, scaled(100'000)) {}

  /// Starts the timers at even intervals over one period, as connections would arrive.
  template <class Action>
  void start(Action before_each) {
    began_ = Clock::now();
    for (auto when = began_; auto& timer : timers_) {
      while (Clock::now() < when) {
      }
      before_each();
      peer_.repeat(timer, period());
      when += period() / std::ssize(timers_);
    }
  }

  /// Call this at intervals of between_looks(). The first call ends the warm-up. It returns false
  /// once there has been a period's worth of runs since then, or after a minute.
  bool look() {
    last_ = read();
    if (!first_) first_ = last_;
    return runs() < enough_runs() && last_.time < began_ + 1min;
  }

  /// The figures are for the time that the runs stand for, so falling behind gains a peer nothing.
  void report(benchmark::State& state) const {
    const Duration covered = period() * runs() / std::ssize(timers_);
    state.counters["cpu_percent"] = 100 * per(last_.cpu - first_->cpu, covered.count());
    state.counters["wakeups"] = per(1s * (last_.sleeps - first_->sleeps), covered.count());
    constexpr Duration clock_error = 20ms;  // A peer may count from a coarse or a cached time.
    const Duration beating = last_.time - (began_ + period()) + clock_error;
    const std::int64_t most_runs = beating * std::ssize(timers_) / period();
    require(state, runs() >= enough_runs() && last_.runs <= most_runs);
  }

 private:
  struct Reading {
    std::int64_t runs;
    std::int64_t sleeps;
    Duration cpu;
    Clock::time_point time;
  };

  [[nodiscard]] Reading read() const {
    return {fired_.runs(), count_sleeps(), cpu_time(), Clock::now()};
  }

  [[nodiscard]] std::int64_t runs() const { return last_.runs - first_->runs; }
  /// This is a little short of a period's worth, so that ten looks are usually enough.
  [[nodiscard]] std::int64_t enough_runs() const { return std::ssize(timers_) * 19 / 20; }

  Peer& peer_;
  RunCounter fired_;
  Timers<Peer> timers_;
  Clock::time_point began_;
  std::optional<Reading> first_;
  Reading last_{};
};

}  // namespace bench
