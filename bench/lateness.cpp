// How long after its deadline a callback starts.

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <string>
#include <vector>

#include "peers/all.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

class Samples {
 public:
  /// The first are dropped, for all peers alike, while caches and Belfry's lead settle.
  static constexpr std::size_t warm_up = 100;

  explicit Samples(std::size_t wanted) : wanted_(warm_up + scaled(wanted)) {
    lateness_.reserve(wanted_);
  }

  void record(Clock::time_point deadline) { lateness_.push_back(Clock::now() - deadline); }
  [[nodiscard]] bool full() const { return lateness_.size() >= wanted_; }

  /// Percentiles in microseconds, as the counters p1 to p99.
  void report(benchmark::State& state, const Stopwatch& watch) {
    watch.report(state, std::ssize(lateness_));
    require(state, lateness_.size() == wanted_);
    const auto kept = std::span(lateness_).subspan(warm_up);
    std::ranges::sort(kept);
    for (const std::size_t p : {1U, 5U, 10U, 20U, 30U, 40U, 50U, 60U, 70U, 80U, 90U, 95U, 99U}) {
      state.counters["p" + std::to_string(p)] = microseconds(kept[kept.size() * p / 100]);
    }
  }

 private:
  std::size_t wanted_;
  std::vector<Duration> lateness_;
};

class Callback final : public Probe {
 public:
  void fire() override { body(); }
  std::function<void()> body;
};

constexpr std::size_t idle_samples = 320;

Clock::time_point next_idle_deadline(Dice& dice) { return Clock::now() + 1ms + dice.below(500us); }

/// One timer of 1 to 1.5 ms at a time, added by another thread, on an idle service.
struct Idle {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    Samples samples(idle_samples);
    Callback callback;
    typename Peer::Timer timer(peer, callback);
    Clock::time_point deadline;
    std::promise<void> ran;
    callback.body = [&] {
      samples.record(deadline);
      std::promise<void>(std::move(ran)).set_value();
    };
    const Stopwatch watch;
    for (Dice dice(0); !samples.full();) {
      const std::future<void> done = (ran = {}).get_future();
      peer.start_at(timer, deadline = next_idle_deadline(dice));
      done.wait();
    }
    samples.report(state, watch);
    peer.stop();
  }
};

/// The same with no library: a thread that blocks on its own timerfd.
void bare_timerfd(benchmark::State& state) {
  Samples samples(idle_samples);
  const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  const Stopwatch watch;
  for (Dice dice(0); !samples.full();) {
    const Clock::time_point deadline = next_idle_deadline(dice);
    const Duration time = deadline.time_since_epoch();
    const itimerspec setting{{}, {time / 1s, (time % 1s).count()}};
    std::uint64_t expiries = 0;
    timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, nullptr);
    require(state, read(fd, &expiries, sizeof expiries) > 0 && expiries == 1);
    samples.record(deadline);
  }
  samples.report(state, watch);
  close(fd);
}

/// A timer that sets itself for the next millisecond of a grid, while a producer churns flat out.
struct Loaded {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    RunCounter fired;
    peer.expect(request_timeout);
    Timers<Peer> timeouts(peer, fired, 1024);
    for (auto& timeout : timeouts) peer.start(timeout, request_timeout);

    Samples samples(1000);
    Callback callback;
    typename Peer::Timer timer(peer, callback);
    Clock::time_point deadline;
    std::atomic<bool> done{false};
    callback.body = [&] {
      samples.record(deadline);
      if (samples.full()) {
        done = true;
      } else {
        peer.start_at(timer, deadline += 1ms);
      }
    };
    const Stopwatch watch = run_producers(1, [&](std::size_t /*producer*/) {
      peer.start_at(timer, deadline = Clock::now() + 1ms);
      while (!done) churn_once<Peer>(peer, timeouts);
    });
    peer.stop();
    samples.report(state, watch);
    require(state, fired.runs() == 0);
  }
};

}  // namespace

void add_lateness_benchmarks() {
  add({"idle", 1}, "floor", bare_timerfd);
  add_for_all({"idle", 1}, Idle{});
  add_for<BelfryPrecise, BelfryNotEarly>({"idle", 1}, Idle{});
  add_for_all({"loaded", 1}, Loaded{});
  add_for<BelfryNoPool>({"loaded", 1}, Loaded{});
}

}  // namespace bench
