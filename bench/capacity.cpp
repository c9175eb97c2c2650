// How Belfry grows: memory, ten million timers, and the limit of its one timer thread.

#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <fstream>
#include <future>
#include <string_view>

#include "workloads.hpp"

namespace bench {
namespace {

constexpr std::int64_t million = 1'000'000;

double resident_bytes() {
  malloc_trim(0);
  double total = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// Adds timers that are an hour or two away, and forgets their ids.
template <class Peer>
void add_far(Peer& peer, Probe& probe, std::int64_t count) {
  typename Peer::Timer timer(peer, probe);
  Dice dice(0);
  for (std::int64_t i = 0; i < count; ++i) {
    peer.start(timer, 1h + std::chrono::microseconds{dice.below(3'600'000'000)});
  }
  catch_up(peer);
}

/// Resident bytes for each of a million pending one-shots.
struct Bytes {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    RunCounter fired;
    const double before = resident_bytes();
    const Stopwatch watch;
    Timers<Peer> timers(peer, fired, Peer::timer_is_only_an_id ? 0 : million);
    for (auto& timer : timers) peer.start(timer, 1h);
    add_far(peer, fired, million - std::ssize(timers));
    watch.report(state, million);
    state.counters["bytes"] = (resident_bytes() - before) / million;
    peer.stop();
    require(state, fired.runs() == 0);
  }
};

void churn_beside_many(benchmark::State& state, Belfry& peer) {
  RunCounter fired;
  add_far(peer, fired, 10 * million);
  Churn{1}(state, peer);
  require(state, fired.runs() == 0);
}

/// The timer thread's own CPU time for each of a million timers, which is what bounds their rate.
template <class Workload>
void time_timer_thread(benchmark::State& state, const Workload& workload) {
  struct Observed : Belfry {
    using Belfry::Belfry;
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
  state.counters["timer_thread_ns"] = per(peer.used, million);
}

}  // namespace

void add_capacity_benchmarks() {
  add_for_all("bytes", 1, Bytes{});
  add_for<Belfry>("churn_beside_10m", 1, churn_beside_many);
  add_for<Belfry>("fire_10m", 1, Fire{1, 10 * million});
  add("thread_drain", 1, Belfry::name, [](auto& state) { time_timer_thread(state, Bytes{}); });
  add("thread_fire", 1, Belfry::name, [](auto& state) { time_timer_thread(state, Fire{1}); });
}

}  // namespace bench
