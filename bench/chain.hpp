#pragma once

// A chain of callbacks, each of which asks for the next, so that no two can share a wake-up.

#include <cstdint>
#include <thread>

#include "harness.hpp"

namespace bench {

/// Counts the links of a chain, and ends it after a spell.
class Chain {
 public:
  /// Each link calls this. After false, the chain may be gone.
  bool goes_on() {
    constexpr std::int64_t links_a_clock_read = 64;
    ++links_;
    if (links_ % links_a_clock_read != 0 || Clock::now() < end_) return true;
    ended_.fire();
    return false;
  }

  /// Waits for the last link, and reports the cost of one.
  void finish(benchmark::State& state) const {
    std::this_thread::sleep_until(end_);
    ended_.wait_for(1);
    require(state, ended_.runs() == 1, "the chain broke");
    watch_.report(state, links_);
  }

 private:
  RunCounter ended_;
  Clock::time_point end_ = Clock::now() + spell();
  Stopwatch watch_;
  std::int64_t links_ = 0;
};

/// `ask` must make `link` fire once more.
template <class Ask>
void run_chain(benchmark::State& state, Callback& link, Ask ask) {
  Chain chain;
  link.body = [&] {
    if (chain.goes_on()) ask();
  };
  ask();
  chain.finish(state);
}

struct PostChain {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    Callback link;
    run_chain(state, link, [&] { peer.post(link); });
  }
};

}  // namespace bench
