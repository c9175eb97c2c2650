#pragma once

// The throughput workloads, for any peer.

#include <atomic>
#include <barrier>
#include <cstdint>
#include <span>

#include "harness.hpp"

namespace bench {

/// Cancels each timer, oldest first, and adds one in its place.
template <class Peer>
std::int64_t churn_once(Peer& peer, std::span<typename Peer::Timer> timers) {
  for (auto& timer : timers) {
    peer.cancel(timer);
    peer.start(timer, request_timeout);
  }
  return std::ssize(timers);
}

/// Each producer keeps a window of timeouts in flight. A cancel and an add are one operation.
struct Churn {
  std::size_t producers;
  std::size_t window = 1024;

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    RunCounter fired;
    peer.expect(request_timeout);
    Timers<Peer> timers(peer, fired, producers * window);
    std::atomic<std::int64_t> operations{0};
    const auto end = Clock::now() + spell();
    const Stopwatch watch = run_producers(producers, [&](std::size_t producer) {
      const auto mine = timers.subspan(producer * window, window);
      for (auto& timer : mine) peer.start(timer, request_timeout);
      operations += churn_once(peer, mine);
      const Stopwatch steady;  // This leaves out the sleeps with which a pass begins and ends.
      while (Clock::now() < end) operations += churn_once(peer, mine);
      if (producer == 0) state.counters["wakeups"] = steady.sleeps_a_second();
      for (auto& timer : mine) peer.cancel(timer);
      operations += std::ssize(mine);  // the first adds and the last cancels
    });
    catch_up(peer);
    watch.report(state, operations);
    peer.stop();
    require(state, fired.runs() == 0);
  }
};

/// Two producers swap windows after each pass, so every timer is cancelled by the other thread.
struct CrossChurn {
  static constexpr std::size_t window = 4096;

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    RunCounter fired;
    peer.expect(request_timeout);
    Timers<Peer> timers(peer, fired, 2 * window);
    for (auto& timer : timers) peer.start(timer, request_timeout);
    std::atomic<std::int64_t> operations{0};
    std::atomic<bool> done{false};
    std::barrier swap(
        2, [&done, end = Clock::now() + spell()]() noexcept { done = Clock::now() > end; });
    const Stopwatch watch = run_producers(2, [&](std::size_t side) {
      for (; !done; side ^= 1U) {
        operations += churn_once(peer, timers.subspan(side * window, window));
        swap.arrive_and_wait();
      }
    });
    catch_up(peer);
    watch.report(state, operations);
    peer.stop();
    require(state, fired.runs() == 0);
  }
};

/// 100,000 idle timeouts; each operation moves a random one.
struct Postpone {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    RunCounter fired;
    peer.expect(idle_timeout);
    Timers<Peer> timers(peer, fired, scaled(100'000));
    for (auto& timer : timers) peer.start(timer, idle_timeout);
    catch_up(peer);
    std::int64_t operations = 0;
    const auto end = Clock::now() + spell();
    const Stopwatch watch = run_producers(1, [&](std::size_t /*producer*/) {
      for (Dice dice(0); Clock::now() < end; operations += 1024) {
        for (int i = 0; i < 1024; ++i) {
          peer.postpone(timers[dice.below(timers.size())], idle_timeout);
        }
      }
    });
    catch_up(peer);
    watch.report(state, operations);
    peer.stop();
    require(state, fired.runs() == 0);
  }
};

/// Timers with random delays of 0 to 50 ms, until the last has run. A peer's timer objects are
/// made beforehand, off the clock.
struct Fire {
  std::size_t count = million;

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    RunCounter fired;
    Timers<Peer> timers(peer, fired, scaled(count));
    const Stopwatch watch = run_producers(1, [&](std::size_t /*producer*/) {
      for (Dice dice(0); auto& timer : timers) peer.start(timer, dice.below(50ms));
    });
    fired.wait_for(std::ssize(timers));
    watch.report(state, std::ssize(timers));
    peer.stop();
    require(state, fired.runs() == std::ssize(timers));
  }
};

/// A million callbacks with no delay, until the last has run.
struct Post {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    const auto count = static_cast<std::int64_t>(scaled(million));
    RunCounter fired;
    const Stopwatch watch = run_producers(1, [&](std::size_t /*producer*/) {
      for (std::int64_t i = 0; i < count; ++i) peer.post(fired);
    });
    fired.wait_for(count);
    watch.report(state, count);
    peer.stop();
    require(state, fired.runs() == count);
  }
};

/// 100,000 timers with a period of 100 ms, until there have been a million runs. The periods set
/// the wall time of a peer that keeps up, so the figure to compare is CPU.
struct Repeating {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    constexpr Duration period = 100ms;
    constexpr int periods = 10;
    RunCounter fired;
    peer.expect(period);
    Timers<Peer> timers(peer, fired, scaled(100'000));
    const std::int64_t runs = periods * std::ssize(timers);
    const auto start = Clock::now();
    const Stopwatch watch;
    for (auto& timer : timers) peer.repeat(timer, period);
    std::this_thread::sleep_until(start + periods * period);
    fired.wait_for(runs);
    watch.report(state, fired.runs());
    peer.stop();
    const std::int64_t most = (Clock::now() - start) / period * std::ssize(timers);
    require(state, fired.runs() >= runs && fired.runs() <= most);
  }
};

}  // namespace bench
