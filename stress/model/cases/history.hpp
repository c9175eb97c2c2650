#pragma once

// The oracle for calls that overlap on one timer. They are linearizable if they could have taken
// effect one at a time, each at a moment of its own call, with those moments in order.

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "machine/kernel.hpp"

namespace model {

/// One timer as the reference describes it. Times are as `elapsed()` gives them.
struct Timing {
  using Time = std::chrono::nanoseconds;
  static constexpr Time never = Time::max();
  static constexpr Time after_this_run = Time::min();

  /// False if no run is ahead.
  bool move(Time to) {
    if (deadline) replace(to);
    return deadline.has_value();
  }
  void replace(std::optional<Time> to) {
    deadline = to;
    task_holds = false;
  }

  std::optional<Time> deadline;
  Time interval{};
  bool task_holds = true;
  bool in_run = false;
};

class History {
 public:
  /// Time passes in whole steps of this, so there are few moments to try.
  static constexpr std::chrono::seconds grain{1};

  struct Moment {
    unsigned event;
    Timing::Time time;
  };
  /// Applies a call at a time. False if it would then have given another result than it did.
  using Effect = std::function<bool(Timing&, Timing::Time)>;

  Moment now() { return {++events_, elapsed()}; }
  /// A call that has just returned.
  void record(Moment begin, Effect effect) { calls_.push_back({begin, now(), std::move(effect)}); }

  [[nodiscard]] bool linearizable(const Timing& start) { return can_go_on(start, {}); }

 private:
  struct Call {
    Moment begin;
    Moment end;
    Effect effect;
    bool applied = false;
  };

  [[nodiscard]] bool may_be_next(const Call& call) const {
    return !call.applied && std::ranges::none_of(calls_, [&](const Call& other) {
      return !other.applied && other.end.event < call.begin.event;
    });
  }

  /// A call that finds no run ahead and leaves none makes no transition. An arm that read the clock
  /// before such a call may therefore still take effect after it.
  static bool found_nothing(const Timing& before, const Timing& after) {
    return !before.deadline && !after.deadline && before.in_run == after.in_run;
  }

  bool can_go_on(const Timing& before, Timing::Time earliest) {
    for (Call& call : calls_) {
      if (!may_be_next(call)) continue;
      call.applied = true;
      for (auto time = std::max(earliest, call.begin.time); time <= call.end.time; time += grain) {
        Timing after = before;
        if (!call.effect(after, time)) continue;
        if (can_go_on(after, found_nothing(before, after) ? earliest : time)) return true;
      }
      call.applied = false;
    }
    return std::ranges::all_of(calls_, &Call::applied);
  }

  unsigned events_ = 0;
  std::vector<Call> calls_;
};

}  // namespace model
