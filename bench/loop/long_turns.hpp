#pragma once

// The longest that timers hold up their event loop, in the thread's CPU time.

#include <algorithm>
#include <ctime>
#include <thread>

#include "crowd.hpp"

namespace bench::loop {

/// Turns a loop, and keeps the longest turn.
template <class Loop>
class Turns {
 public:
  explicit Turns(Loop& loop) : loop_(loop) {}

  /// Gives the milliseconds to wait for the next turn, or -1.
  int take() {
    const Duration before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    const int timeout_ms = loop_.turn();
    const Duration used = cpu_time(CLOCK_THREAD_CPUTIME_ID) - before;
    longest_ = std::max(longest_, used);
    return timeout_ms;
  }

  /// Handles an event for each item, with a turn after each hundred and at the end.
  template <class Items, class Handler>
  void for_each(Items& items, Handler handle) {
    for (std::size_t events = 0; auto& item : items) {
      handle(item);
      if (++events % 100 == 0) take();
    }
    take();
  }

  /// Turns and sleeps as the loop asks, but for 10 ms at most. Gives up after a minute.
  template <class Condition>
  void until(Condition done) {
    for (const auto limit = Clock::now() + 1min; !done() && Clock::now() < limit;) {
      const int timeout_ms = take();
      std::this_thread::sleep_for(1ms * (timeout_ms < 0 ? 1 : std::min(timeout_ms, 10)));
    }
  }

  void report(benchmark::State& state) const {
    state.counters["worst_us"] = microseconds(longest_);
  }

 private:
  Loop& loop_;
  Duration longest_{};
};

/// A crowd with random deadlines waits, and then expires.
struct Expiry {
  template <class Loop>
  bool operator()(benchmark::State& state, Loop& loop, const Crowd& crowd, Duration lead) const {
    RunCounter fired;
    Timers<Loop> timers(loop, fired, crowd.count());
    Turns<Loop> turns(loop);
    const auto first = Clock::now() + lead;
    Dice dice(0);
    turns.for_each(timers,
                   [&](auto& timer) { loop.start_at(timer, first + dice.below(crowd.spread)); });
    if (!crowd.ready_for(first)) return false;
    turns.until([&] { return Clock::now() > first - 20ms; });
    turns.report(state);
    state.counters["pending_us"] = state.counters["worst_us"];
    turns.until([&] { return fired.runs() == std::ssize(timers); });
    turns.report(state);
    require(state, fired.runs() == std::ssize(timers));
    return true;
  }
};

/// A crowd is postponed by an hour, and its old deadlines pass.
struct Postponed {
  template <class Loop>
  bool operator()(benchmark::State& state, Loop& loop, const Crowd& crowd, Duration lead) const {
    RunCounter fired;
    Timers<Loop> timers(loop, fired, crowd.count());
    Turns<Loop> turns(loop);
    const auto first = Clock::now() + lead;
    const Duration step = crowd.spread / std::ssize(timers);
    auto when = first;
    turns.for_each(timers, [&](auto& timer) { loop.start_at(timer, when += step); });
    turns.for_each(timers, [&](auto& timer) { loop.postpone(timer, 1h); });
    if (!crowd.ready_for(first)) return false;
    turns.until([&] { return Clock::now() > crowd.all_moved(first); });
    turns.report(state);
    require(state, fired.runs() == 0);
    return true;
  }
};

/// Idle timeouts are each refreshed once, in random order, and none comes due.
struct Refreshed {
  std::size_t count;

  template <class Loop>
  void operator()(benchmark::State& state, Loop& loop) const {
    RunCounter fired;
    Timers<Loop> timers(loop, fired, scaled(count));
    const auto order = shuffled(timers.size());
    Turns<Loop> turns(loop);
    turns.for_each(timers, [&](auto& timer) { loop.start(timer, idle_timeout); });
    turns.for_each(order, [&](std::uint32_t i) { loop.refresh(timers[i], idle_timeout); });
    turns.report(state);
    require(state, fired.runs() == 0);
  }
};

/// The one near timer in front of many far ones is cancelled.
struct NearCancelled {
  std::size_t count;

  template <class Loop>
  void operator()(benchmark::State& state, Loop& loop) const {
    RunCounter fired;
    typename Loop::Timer near(loop, fired);
    Timers<Loop> timers(loop, fired, scaled(count));
    Turns<Loop> turns(loop);
    loop.start(near, idle_timeout);
    turns.for_each(timers, [&](auto& timer) { loop.start(timer, 1h); });
    loop.cancel(near);
    turns.until([end = Clock::now() + 50ms] { return Clock::now() > end; });
    turns.take();
    turns.report(state);
    require(state, fired.runs() == 0);
  }
};

/// Four other threads post at low priority, flat out.
struct Flood {
  static constexpr std::size_t producers = 4;
  std::size_t posts;

  template <class Loop>
  void operator()(benchmark::State& state, Loop& loop) const {
    const std::size_t share = scaled(posts) / producers;
    const auto count = static_cast<std::int64_t>(share * producers);
    RunCounter fired;
    Turns<Loop> turns(loop);
    const std::jthread flood([&] {
      run_producers(producers, [&](std::size_t /*producer*/) {
        for (std::size_t i = 0; i < share; ++i) loop.post_low(fired);
      });
    });
    turns.until([&] { return fired.runs() == count; });
    turns.report(state);
    require(state, fired.runs() == count);
  }
};

/// Four other threads add all their timers between two turns. This is the worst that a flood can
/// do, and it does not depend on how the kernel shares the CPUs.
struct Backlog {
  std::size_t count;

  template <class Loop>
  void operator()(benchmark::State& state, Loop& loop) const {
    RunCounter fired;
    RunCounter marker;
    Timers<Loop> timers(loop, fired, scaled(count));
    const std::size_t share = timers.size() / Flood::producers;
    Turns<Loop> turns(loop);
    turns.take();
    run_producers(Flood::producers, [&](std::size_t producer) {
      for (auto& timer : timers.subspan(producer * share, share)) loop.start(timer, 1h);
      typename Loop::Timer last(loop, marker);
      loop.start(last, 0s);
    });
    constexpr auto markers = static_cast<std::int64_t>(Flood::producers);
    // The loop has inserted every timer once it is willing to sleep.
    turns.until([&] { return turns.take() != 0 && marker.runs() == markers; });
    turns.report(state);
    require(state, marker.runs() == markers && fired.runs() == 0);
  }
};

}  // namespace bench::loop
