// The time from one callback to the next that it asks for.

#include <coroutine>
#include <exception>

#include "chain.hpp"
#include "peers/all.hpp"

namespace bench {
namespace {

/// A coroutine that starts at once, and frees itself at its end.
struct Detached {
  struct promise_type {  // NOLINT(readability-identifier-naming): the language names it
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

Detached sleep_again_and_again(belfry::Scheduler& timers, Chain& chain) {
  for (bool more = true; more;) {
    const bool elapsed = co_await timers.sleep_for(0s);
    more = elapsed && chain.goes_on();
  }
}

void sleep_chain(benchmark::State& state, Belfry& peer) {
  Chain chain;
  sleep_again_and_again(peer.scheduler(), chain);
  chain.finish(state);
  peer.stop();
}

/// A peer's sleeps are timers that are due at once. It is spared the coroutine.
struct DueTimerChain {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    Callback link;
    typename Peer::Timer timer(peer, link);
    run_chain(state, link, [&] { peer.start_at(timer, Clock::now()); });
    peer.stop();
  }
};

}  // namespace

void add_chain_benchmarks() {
  add_with_and_without_pools({"chain_post", 1}, PostChain{});
  add_for<Belfry, BelfryNoPool>({"chain_sleep", 1}, sleep_chain);
  add_for<AsioPool, Asio, Libevent, LockedMap>({"chain_sleep", 1}, DueTimerChain{});
}

}  // namespace bench
