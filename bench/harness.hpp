#pragma once

// What the workloads share. Each is one timed pass over a fresh service, and is named
// <workload>/<producers>/<peer>.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <ctime>
#include <iostream>
#include <latch>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "peers/asio.hpp"
#include "peers/belfry.hpp"
#include "peers/libevent.hpp"
#include "peers/locked_map.hpp"
#include "probe.hpp"

namespace bench {

using namespace std::chrono_literals;

inline Duration cpu_time(clockid_t clock = CLOCK_PROCESS_CPUTIME_ID) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

inline double per(Duration total, std::int64_t operations) {
  return static_cast<double>(total.count()) / static_cast<double>(operations);
}

/// Wall time and the whole process's CPU time, from its construction.
class Stopwatch {
 public:
  void report(benchmark::State& state, std::int64_t operations) const {
    const Duration wall = Clock::now() - wall_;
    state.SetIterationTime(std::chrono::duration<double>(wall).count());
    state.counters["wall_ns"] = per(wall, operations);
    state.counters["cpu_ns"] = per(cpu_time() - cpu_, operations);
  }

 private:
  Clock::time_point wall_ = Clock::now();
  Duration cpu_ = cpu_time();
};

inline void require(benchmark::State& state, bool condition) {
  if (!condition) state.SkipWithError("the wrong number of callbacks ran");
}

/// Runs `body(producer)` on that many new threads, and starts the watch when all are ready.
template <class Body>
Stopwatch run_producers(std::size_t producers, const Body& body) {
  std::latch ready(static_cast<std::ptrdiff_t>(producers));
  std::latch go(1);
  std::vector<std::jthread> threads;
  threads.reserve(producers);
  for (std::size_t i = 0; i < producers; ++i) {
    threads.emplace_back([&, i] {
      ready.count_down();
      go.wait();
      body(i);
    });
  }
  ready.wait();
  const Stopwatch watch;
  go.count_down();
  return watch;
}

/// Returns when the peer's thread has dealt with all that it was given before.
template <class Peer>
void catch_up(Peer& peer) {
  RunCounter marker;
  peer.post(marker);
  marker.wait_for(1);
}

/// An array of a peer's timers, which need not be movable.
template <class Peer>
class Timers : public std::span<typename Peer::Timer> {
  using Allocator = std::allocator<typename Peer::Timer>;

 public:
  Timers(Peer& peer, Probe& probe, std::size_t count)
      : std::span<typename Peer::Timer>(Allocator().allocate(count), count) {
    for (auto& timer : *this) std::construct_at(&timer, peer, probe);
  }
  Timers(const Timers&) = delete;
  Timers& operator=(const Timers&) = delete;
  ~Timers() {
    std::destroy(this->begin(), this->end());
    Allocator().deallocate(this->data(), this->size());
  }
};

/// A random number below `bound`, for about a nanosecond.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}
  std::uint64_t below(std::uint64_t bound) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return (state_ >> 32U) * bound >> 32U;
  }

 private:
  std::uint64_t state_;
};

/// Registers `workload(state)`.
template <class Workload>
void add(const std::string& name, std::size_t producers, const char* subject, Workload workload) {
  const std::string full = name + "/" + std::to_string(producers) + "/" + subject;
  benchmark::RegisterBenchmark(full.c_str(),
                               [workload, full](benchmark::State& state) {
                                 std::clog << "running " << full << '\n';
                                 while (state.KeepRunning()) workload(state);
                               })
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

/// Registers `workload(state, peer)` for each of these peers.
template <class... Peers, class Workload>
void add_for(const std::string& name, std::size_t producers, Workload workload) {
  (add(name, producers, Peers::name,
       [workload](benchmark::State& state) { workload(state, *std::make_unique<Peers>()); }),
   ...);
}

template <class Workload>
void add_for_all(const std::string& name, std::size_t producers, Workload workload) {
  add_for<Belfry, Asio, Libevent, LockedMap>(name, producers, workload);
}

void add_throughput_benchmarks();
void add_lateness_benchmarks();
void add_capacity_benchmarks();

}  // namespace bench
