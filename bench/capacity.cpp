// How Belfry grows: memory, ten million timers, and the limit of its one timer thread.

#include <pthread.h>

#include <future>
#include <string_view>
#include <utility>

#include "peers/all.hpp"
#include "peers/belfry_kinds.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

/// Adds timers that are an hour or two away, and forgets their ids.
template <class Peer>
void add_far(Peer& peer, Probe& probe, std::size_t count) {
  typename Peer::Timer timer(peer, probe);
  Dice dice(0);
  for (std::size_t i = 0; i < count; ++i) {
    peer.start(timer, 1h + std::chrono::microseconds{dice.below(3'600'000'000)});
  }
}

/// Resident bytes for each of a million pending timers, with the handle if one must be kept.
struct Bytes {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    const std::size_t count = scaled(million);
    RunCounter fired;
    peer.expect(1h);
    settle_heap();
    const double before = resident_bytes();
    Timers<Peer> timers(peer, fired, Peer::timer_is_only_an_id ? 0 : count);
    for (auto& timer : timers) peer.start(timer, 1h);
    if (Peer::timer_is_only_an_id) add_far(peer, fired, count);
    catch_up(peer);
    settle_heap();
    state.counters["bytes"] = (resident_bytes() - before) / static_cast<double>(count);
    peer.stop();
    require(state, fired.runs() == 0);
  }
};

void churn_beside_many(benchmark::State& state, Belfry& peer) {
  RunCounter fired;
  add_far(peer, fired, scaled(10 * million));
  catch_up(peer);
  Churn{1}(state, peer);
  require(state, fired.runs() == 0);
}

/// The timer thread's own CPU time for each of a million timers, which is what bounds their rate.
template <class Workload>
void time_timer_thread(benchmark::State& state, const Workload& workload) {
  struct Observed : Belfry {
    explicit Observed(belfry::Options options) : Belfry(std::move(options)) {}
    void stop() {  // while the thread still exists
      used = cpu_time(clock);
      Belfry::stop();
    }
    clockid_t clock{};
    Duration used{};
  };
  std::promise<pthread_t> thread;
  Observed peer({.on_thread_start = [&](std::string_view name) {
    if (name.ends_with("timer")) thread.set_value(pthread_self());
  }});
  pthread_getcpuclockid(thread.get_future().get(), &peer.clock);
  workload(state, peer);
  state.counters["timer_thread_ns"] = per(peer.used, scaled(million));
}

}  // namespace

void add_capacity_benchmarks() {
  const Case bytes{"bytes", 1, Passes::one};
  add_for_all(bytes, Bytes{});
  add_for<BelfryLarge, BelfryRepeating, BelfryGroupTimer>(bytes, Bytes{});
  add_for<Belfry>({"churn_beside_10m", 1, Passes::one}, churn_beside_many);
  add_for<Belfry>({"fire_10m", 1, Passes::one}, Fire{10 * million});
  add({"thread_drain", 1}, Belfry::name, [](auto& state) { time_timer_thread(state, Bytes{}); });
  add({"thread_fire", 1}, Belfry::name, [](auto& state) { time_timer_thread(state, Fire{}); });
}

}  // namespace bench
