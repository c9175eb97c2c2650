#pragma once

// A crowd of timers that share a deadline, and the time that it takes to add them beforehand.

#include <memory>

#include "harness.hpp"

namespace bench {

struct Crowd {
  std::size_t timers;
  /// Their deadlines lie within this of the first.
  Duration spread;
  /// A guess at how long it takes to set one up.
  Duration set_up;
  /// For each timer, how long before the deadline a library may begin to sort the crowd. That work
  /// must fall in the watch, not in the set-up.
  Duration head_start{};

  [[nodiscard]] std::size_t count() const { return scaled(timers); }
  [[nodiscard]] Duration times(Duration each) const {
    return each * static_cast<std::int64_t>(count());
  }

  /// The least time for which it is watched before its first deadline.
  [[nodiscard]] Duration least_watch() const { return scaled(200ms) + times(head_start); }
  [[nodiscard]] bool ready_for(Clock::time_point first) const {
    return Clock::now() + least_watch() < first;
  }

  /// By when a library that moves postponed timers only at their old deadline has moved them all.
  [[nodiscard]] Clock::time_point all_moved(Clock::time_point first) const {
    return first + spread + 50ms + times(150ns);
  }
};

/// Registers `workload(state, peer, crowd, lead)`, which puts the first deadline `lead` ahead. If
/// it gives false, it was not ready in time. It is tried again on a new peer, with a quarter more
/// time than it took.
template <class... Peers, class Workload>
void add_with_lead(const Case& which, const Crowd& crowd, Workload workload) {
  const auto pass = [=]<class Peer>(benchmark::State& state) {
    constexpr int most_tries = 5;
    Duration set_up = crowd.times(crowd.set_up);
    for (int tries = 1; tries <= most_tries; ++tries) {
      settle_heap();
      state.counters["tries"] = tries;
      const auto peer = std::make_unique<Peer>();
      const auto start = Clock::now();
      if (workload(state, *peer, crowd, crowd.least_watch() + 30ms + set_up)) return;
      set_up = (Clock::now() - start) * 5 / 4;
    }
    state.SkipWithError("the timers could not be added before their deadline");
  };
  (add(which, Peers::name, [pass](auto& state) { pass.template operator()<Peers>(state); }), ...);
}

}  // namespace bench
