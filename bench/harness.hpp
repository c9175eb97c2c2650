#pragma once

// What the workloads share. Each is one pass over a fresh scheduler, and is named
// <workload>/<number>/<subject>. The number is of producers or of timers, or else is the
// rate or the time by which the rows of a workload differ.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <ctime>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "probe.hpp"

namespace bench {

inline constexpr std::size_t million = 1'000'000;
inline constexpr Duration request_timeout = 1s;
inline constexpr Duration idle_timeout = 30s;

/// BELFRY_BENCH_SCALE, or 1. A fraction shrinks the workloads, to check that they work.
double scale();
std::size_t scaled(std::size_t count);
Duration scaled(Duration time);

/// How long a workload with no natural end goes on.
inline Duration spell() { return scaled(150ms); }

Duration cpu_time(clockid_t clock = CLOCK_PROCESS_CPUTIME_ID);
/// How often any thread of the process has blocked. Each time ends in a wake-up.
std::int64_t count_sleeps();
double resident_bytes();
/// Gives what malloc kept from earlier passes back to the system.
void settle_heap();

template <class Count>
double per(Duration total, Count operations) {
  return static_cast<double>(total.count()) / static_cast<double>(operations);
}

inline double microseconds(Duration time) { return per(time, 1000); }

/// Wall time, and the whole process's CPU time and sleeps, from its construction.
class Stopwatch {
 public:
  void report(benchmark::State& state, std::int64_t operations) const {
    state.counters["wall_ns"] = per(Clock::now() - wall_, operations);
    state.counters["cpu_ns"] = per(cpu(), operations);
    state.counters["sleeps"] = static_cast<double>(sleeps()) / static_cast<double>(operations);
  }
  [[nodiscard]] Duration cpu() const { return cpu_time() - cpu_; }
  [[nodiscard]] double sleeps_a_second() const {
    return per(1s * sleeps(), (Clock::now() - wall_).count());
  }

 private:
  [[nodiscard]] std::int64_t sleeps() const { return count_sleeps() - sleeps_; }

  std::int64_t sleeps_ = count_sleeps();
  Clock::time_point wall_ = Clock::now();
  Duration cpu_ = cpu_time();
};

inline void require(benchmark::State& state, bool condition,
                    const char* failure = "the wrong number of callbacks ran") {
  if (!condition) state.SkipWithError(failure);
}

/// Runs `body(producer)` on that many new threads, each pinned to the next CPU in turn. The watch
/// starts when all are ready.
Stopwatch run_producers(std::size_t producers, const std::function<void(std::size_t)>& body);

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
  /// `bound` is at most four seconds.
  Duration below(Duration bound) {
    return Duration{below(static_cast<std::uint64_t>(bound.count()))};
  }

 private:
  std::uint64_t state_;
};

/// The numbers below `count`, in the same random order each time.
std::vector<std::uint32_t> shuffled(std::size_t count);

/// How often a benchmark is repeated. Any other number may be given too.
enum class Passes { as_asked = 0, one = 1, two = 2 };

struct Case {
  std::string workload;
  std::size_t number;
  Passes passes = Passes::as_asked;

  [[nodiscard]] Case with(Passes other) const { return {workload, number, other}; }
};

/// Registers `pass(state)`.
void add(const Case& which, const char* subject, std::function<void(benchmark::State&)> pass);

/// Registers `workload(state, peer)` for each of these peers.
template <class... Peers, class Workload>
void add_for(const Case& which, Workload workload) {
  (add(which, Peers::name,
       [workload](benchmark::State& state) { workload(state, *std::make_unique<Peers>()); }),
   ...);
}

/// Sets what is told the name of each pass as it begins.
void before_each_pass(std::function<void(const std::string&)> listener);

void add_floor_benchmarks();
void add_throughput_benchmarks();
void add_chain_benchmarks();
void add_heartbeat_benchmarks();
void add_lateness_benchmarks();
void add_capacity_benchmarks();
void add_pause_benchmarks();
void add_leftover_benchmarks();
void add_loop_benchmarks();
void add_server_benchmarks();
void add_asio_rearm_benchmarks();
void add_asio_expiry_benchmarks();
void add_asio_limit_benchmarks();

}  // namespace bench
