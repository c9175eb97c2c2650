// How long after its deadline a callback starts, and how long after a run a wait for it returns.

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "peers/all.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

/// Reports them in microseconds, as the counters p1 to p99.
void report_percentiles(benchmark::State& state, std::span<Duration> times) {
  std::ranges::sort(times);
  for (const std::size_t p : {1U, 5U, 10U, 20U, 30U, 40U, 50U, 60U, 70U, 80U, 90U, 95U, 99U}) {
    state.counters["p" + std::to_string(p)] = microseconds(times[times.size() * p / 100]);
  }
}

class Samples {
 public:
  /// The first are dropped, for all peers alike, while caches and Belfry's lead settle.
  static constexpr std::size_t warm_up = 100;

  explicit Samples(std::size_t wanted) : wanted_(warm_up + scaled(wanted)) {
    lateness_.reserve(wanted_);
  }

  void record(Clock::time_point deadline) { lateness_.push_back(Clock::now() - deadline); }
  [[nodiscard]] bool full() const { return lateness_.size() >= wanted_; }

  void report(benchmark::State& state, const Stopwatch& watch) {
    watch.report(state, std::ssize(lateness_));
    require(state, lateness_.size() == wanted_);
    report_percentiles(state, std::span(lateness_).subspan(warm_up));
  }

 private:
  std::size_t wanted_;
  std::vector<Duration> lateness_;
};

constexpr std::size_t idle_samples = 200;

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

    Samples samples(600);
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
    state.counters.erase("cpu_ns");  // Nearly all of it is the producer's.
    require(state, fired.runs() == 0);
  }
};

/// Timers at random phases each set themselves again for one period after their last deadline. The
/// first period is a warm-up.
struct AtRate {
  static constexpr Duration period = 100ms;
  std::size_t runs_a_second;
  std::size_t periods;

  template <class Peer>
  class Beat final : public Probe {
   public:
    Beat(Peer& peer, Probe& finished, Clock::time_point first, std::span<Duration> lateness)
        : peer_(peer),
          timer_(peer, *this),
          finished_(finished),
          deadline_(first),
          left_(lateness) {}

    void start() { peer_.start_at(timer_, deadline_); }

    void fire() override {
      if (warm_) {
        left_.front() = Clock::now() - deadline_;
        left_ = left_.subspan(1);
      }
      warm_ = true;
      deadline_ += period;
      if (left_.empty()) {
        finished_.fire();
      } else {
        start();
      }
    }

   private:
    Peer& peer_;
    typename Peer::Timer timer_;
    Probe& finished_;
    Clock::time_point deadline_;
    /// Where the lateness of the runs to come is to be written.
    std::span<Duration> left_;
    bool warm_ = false;
  };

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    const std::size_t count = scaled(runs_a_second / (1s / period));
    std::vector<Duration> lateness(count * periods);
    RunCounter finished;
    std::deque<Beat<Peer>> beats;
    const auto warm_up = Clock::now() + 10ms;
    for (Dice dice(0); beats.size() < count;) {
      const auto own = std::span(lateness).subspan(beats.size() * periods, periods);
      beats.emplace_back(peer, finished, warm_up + dice.below(period), own).start();
    }
    std::this_thread::sleep_until(warm_up + period);
    const Stopwatch watch;
    std::this_thread::sleep_until(warm_up + period * static_cast<std::int64_t>(1 + periods));
    finished.wait_for(std::ssize(beats));
    watch.report(state, std::ssize(lateness));
    peer.stop();
    require(state, finished.runs() == std::ssize(beats));
    report_percentiles(state, lateness);
  }
};

/// Another thread cancels a timer during its run, and waits for that run to end.
struct WaitForRun {
  Duration run;
  std::size_t waits;

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    Callback callback;
    typename Peer::Timer timer(peer, callback);
    std::promise<void> started;
    Clock::time_point ended;
    Dice dice(0);
    callback.body = [&] {
      std::promise<void>(std::move(started)).set_value();
      // Runs differ in length, so that a wait which polls cannot be lucky each time.
      std::this_thread::sleep_for(run + dice.below(run / 8));
      ended = Clock::now();
    };
    std::vector<Duration> lateness;
    while (lateness.size() < scaled(waits)) {
      started = {};
      const std::future<void> running = started.get_future();
      const auto asked = Clock::now();
      peer.start(timer, 0s);
      running.wait();
      peer.cancel_and_wait(timer);
      lateness.push_back(Clock::now() - ended);
      require(state, ended > asked, "the wait returned before the run had ended");
    }
    peer.stop();
    report_percentiles(state, lateness);
  }
};

}  // namespace

void add_lateness_benchmarks() {
  add({"idle", 1}, "floor", bare_timerfd);
  add_with_and_without_pools({"idle", 1}, Idle{});
  add_for<BelfryPrecise, BelfryNotEarly>({"idle", 1}, Idle{});
  add_with_and_without_pools({"loaded", 1}, Loaded{});
  add_with_and_without_pools({"rate", 100}, AtRate{100, 7});
  for (const std::size_t rate : {1000U, 10'000U, 100'000U}) {
    add_with_and_without_pools({"rate", rate}, AtRate{rate, 3});
  }
  add_for<Belfry, Libevent>({"wait", 1}, WaitForRun{1ms, 64});
  add_for<Belfry, Libevent>({"wait", 30}, WaitForRun{30ms, 16});
}

}  // namespace bench
