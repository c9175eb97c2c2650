#pragma once

// The crowds of timers that could make a scheduler pause.

#include <algorithm>
#include <array>
#include <belfry/belfry.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "step_counts/meter.hpp"

namespace work {

using namespace std::chrono_literals;
using belfry::Duration;

/// Timers of one clock and of low priority.
class Crowd {
 public:
  /// `after_call` follows each add, move and cancel.
  Crowd(belfry::Scheduler& timers, clockid_t clock, std::size_t size,
        std::function<void()> after_call)
      : timers_(timers), clock_(clock), size_(size), after_call_(std::move(after_call)) {}

  belfry::TimerId add_one(Duration delay, Duration slack = {}) {
    const belfry::Schedule schedule = timers_.at(in(delay)).priority(belfry::Priority::low);
    const belfry::TimerId id = schedule.slack(slack).run([] {});
    after_call_();
    return id;
  }
  void add(Duration delay, Duration spread, Duration slack = {}) {
    while (ids_.size() < size_) ids_.push_back(add_one(delay + within(spread), slack));
    std::shuffle(ids_.begin(), ids_.end(), random_);
  }
  void move(Duration delay, Duration spread) {
    for (const belfry::TimerId id : ids_) {
      timers_.reset(id, in(delay + within(spread)));
      after_call_();
    }
  }
  void cancel() {
    for (const belfry::TimerId id : ids_) cancel_one(id);
  }
  void cancel_one(belfry::TimerId id) {
    timers_.cancel(id);
    after_call_();
  }

  void let_pass(Duration time) const { jump(clock_, time); }

  belfry::TimerId near;

 private:
  Duration within(Duration spread) {
    return Duration{std::uniform_int_distribution<Duration::rep>(0, spread.count())(random_)};
  }
  [[nodiscard]] belfry::AnyTime in(Duration delay) const {
    if (clock_ == CLOCK_REALTIME) return wall_start_ + delay;
    if (clock_ == CLOCK_BOOTTIME) return boot_start_ + delay;
    return start_ + delay;
  }

  belfry::Scheduler& timers_;
  clockid_t clock_;
  std::size_t size_;
  std::function<void()> after_call_;
  belfry::TimePoint start_ = timers_.now();
  belfry::WallTime wall_start_ = timers_.now<std::chrono::system_clock>();
  belfry::BootClock::time_point boot_start_ = timers_.now<belfry::BootClock>();
  std::mt19937_64 random_{size_};
  std::vector<belfry::TimerId> ids_;
};

/// `change` comes once the timers are in the timer queue. Then time moves on until none is left.
struct Load {
  const char* name;
  void (*add)(Crowd&);
  void (*change)(Crowd&) = [](Crowd& /*crowd*/) {};
  /// Larger crowds, where the bound is not reached by a few timers.
  std::size_t scale = 1;
};

inline void add_close_together(Crowd& crowd) { crowd.add(10s, 100ms); }

inline constexpr std::array loads{
    Load{"CloseTogether", add_close_together},
    Load{"AtOneDeadline", [](Crowd& crowd) { crowd.add(10s, 0s); }},
    Load{"DueAtOnce", [](Crowd& crowd) { crowd.add(0s, 0s); }},
    Load{"Overdue",
         [](Crowd& crowd) {
           crowd.add(1ms, 0s);
           crowd.let_pass(1s);
         }},
    Load{"Postponed", add_close_together, [](Crowd& crowd) { crowd.move(1h, 100ms); }},
    Load{"BroughtForward", add_close_together, [](Crowd& crowd) { crowd.move(1s, 50ms); }},
    Load{"Cancelled", add_close_together, [](Crowd& crowd) { crowd.cancel(); }},
    Load{"RefreshedWithSlack", [](Crowd& crowd) { crowd.add(30s, 100ms, 1s); },
         [](Crowd& crowd) { crowd.move(31s, 100ms); }, 8},
    Load{"BehindOneThatIsCancelled",
         [](Crowd& crowd) {
           crowd.near = crowd.add_one(1s);
           crowd.add(1h, 100ms);
         },
         [](Crowd& crowd) { crowd.cancel_one(crowd.near); }},
    Load{"WallClockSetBack", add_close_together,
         [](Crowd& /*crowd*/) { jump(CLOCK_REALTIME, -4h); }},
};

}  // namespace work
