// The worst that a service does: the most CPU time that its timer thread spends between two looks
// for due work. Unlike lateness, that leaves out the time for which the thread was kept off its
// CPU.

#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>

#include "crowd.hpp"
#include "peers/all.hpp"

namespace bench {
namespace {

/// How often the main thread looks whether a pass is over: seldom, so that it disturbs nobody.
constexpr Duration nap = 10ms;
/// A peer that counts from a cached time may be this early.
constexpr Duration clock_error = 1ms;

/// A critical timer that sets itself again after each run, and keeps the most CPU time that its
/// thread used between two runs.
template <class Peer>
class Ticker final : public Probe {
 public:
  /// Returns after the first run. Pauses that end before `split` are kept apart from the rest.
  explicit Ticker(Peer& peer, Clock::time_point split = {})
      : peer_(peer), timer_(peer, *this), split_(split) {
    peer_.start_critical(timer_, deadline_);
    started_.wait_for(1);
  }

  /// Waits for one more run, which may end the longest pause of all, and stops the peer.
  void finish(benchmark::State& state) {
    finishing_ = true;
    finished_.wait_for(1, nap);
    peer_.stop();
    require(state, finished_.runs() == 1 && !early_, "the critical timer was lost, or early");
    require(state, !changed_thread_, "the critical timer ran on more than one thread");
  }

  [[nodiscard]] double worst_before_us() const { return microseconds(worst_before_); }
  [[nodiscard]] double worst_us() const { return microseconds(worst_); }

  void fire() override {
    const Duration cpu = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    const auto now = Clock::now();
    const bool last = finishing_;
    if (previous_) {
      Duration& worst = now < split_ ? worst_before_ : worst_;
      worst = std::max(worst, cpu - previous_->cpu);
      changed_thread_ = changed_thread_ || previous_->thread != std::this_thread::get_id();
    } else {
      started_.fire();
    }
    previous_ = Run{std::this_thread::get_id(), cpu};
    early_ = early_ || now < deadline_ - clock_error;
    if (last) {
      finished_.fire();
    } else {
      peer_.start_critical(timer_, deadline_ = now + delay);
    }
  }

 private:
  /// A busy thread works for this long between two runs however often it looks, so shorter pauses
  /// are not seen. With no delay, the timer would starve the work whose pauses it measures.
  static constexpr Duration delay = 100us;

  struct Run {
    std::thread::id thread;
    Duration cpu;
  };

  RunCounter started_;
  RunCounter finished_;
  Peer& peer_;
  typename Peer::Timer timer_;
  Clock::time_point split_;
  Clock::time_point deadline_ = Clock::now();
  std::optional<Run> previous_;
  Duration worst_before_{};
  Duration worst_{};
  bool early_ = false;
  bool changed_thread_ = false;
  std::atomic<bool> finishing_{false};
};

/// A crowd with random deadlines waits, and then expires.
struct Expiry {
  template <class Peer>
  bool operator()(benchmark::State& state, Peer& peer, const Crowd& crowd, Duration lead) const {
    RunCounter fired;
    Timers<Peer> timers(peer, fired, Peer::timer_is_only_an_id ? 1 : crowd.count());
    const auto first = Clock::now() + lead;
    Dice dice(0);
    for (std::size_t i = 0; i < crowd.count(); ++i) {
      peer.start_at(timers[i % timers.size()], first + dice.below(crowd.spread));
    }
    catch_up(peer);
    const bool ready = crowd.ready_for(first);
    if (ready) watch(state, peer, fired, static_cast<std::int64_t>(crowd.count()), first);
    peer.stop();
    return ready;
  }

  template <class Peer>
  void watch(benchmark::State& state, Peer& peer, const RunCounter& fired, std::int64_t count,
             Clock::time_point first) const {
    Ticker<Peer> ticker(peer, first - clock_error);
    std::this_thread::sleep_until(first - 2 * nap);
    fired.wait_for(count, nap);
    ticker.finish(state);
    state.counters["pending_us"] = ticker.worst_before_us();
    state.counters["worst_us"] = ticker.worst_us();
    require(state, fired.runs() == count);
  }
};

/// A crowd is postponed by an hour, and its old deadlines pass.
struct Postponed {
  template <class Peer>
  bool operator()(benchmark::State& state, Peer& peer, const Crowd& crowd, Duration lead) const {
    RunCounter fired;
    peer.expect(1h);
    Timers<Peer> timers(peer, fired, crowd.count());
    const auto first = Clock::now() + lead;
    const Duration step = crowd.spread / std::ssize(timers);
    for (auto when = first; auto& timer : timers) peer.start(timer, (when += step) - Clock::now());
    catch_up(peer);
    for (auto& timer : timers) peer.postpone(timer, 1h);
    catch_up(peer);
    if (!crowd.ready_for(first)) {
      peer.stop();
      return false;
    }
    Ticker<Peer> ticker(peer);
    std::this_thread::sleep_until(crowd.all_moved(first));
    ticker.finish(state);
    state.counters["worst_us"] = ticker.worst_us();
    require(state, fired.runs() == 0);
    return true;
  }
};

/// Four threads post at low priority, flat out.
struct Flood {
  static constexpr std::size_t producers = 4;
  std::size_t posts;

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    const std::size_t share = scaled(posts) / producers;
    const auto count = static_cast<std::int64_t>(share * producers);
    RunCounter fired;
    settle_heap();
    Ticker<Peer> ticker(peer);
    run_producers(producers, [&](std::size_t /*producer*/) {
      for (std::size_t i = 0; i < share; ++i) peer.post_low(fired);
    });
    fired.wait_for(count, nap);
    ticker.finish(state);
    state.counters["worst_us"] = ticker.worst_us();
    require(state, fired.runs() == count);
  }
};

/// The most CPU time that a producer spends on a few adds in a row, while a new service grows.
struct SlowAdds {
  /// Reading the CPU clock is a system call, which costs as much as several adds.
  static constexpr std::size_t in_a_row = 8;
  std::size_t adds;

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    RunCounter fired;
    settle_heap();
    peer.expect(1h);
    const std::size_t count = scaled(adds);
    Timers<Peer> timers(peer, fired, Peer::timer_is_only_an_id ? 1 : count);
    Duration worst{};
    run_producers(1, [&](std::size_t /*producer*/) {
      Duration before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
      for (std::size_t i = 0; i < count; ++i) {
        peer.start(timers[i % timers.size()], 1h);
        if ((i + 1) % in_a_row != 0) continue;
        const Duration after = cpu_time(CLOCK_THREAD_CPUTIME_ID);
        worst = std::max(worst, after - before);
        before = after;
      }
    });
    peer.stop();
    state.counters["worst_us"] = microseconds(worst);
    require(state, fired.runs() == 0);
  }
};

void add_belfry_pauses() {
  constexpr Duration head_start = 280ns;  // a little more than Wheel::time_to_cascade allows
  for (const std::size_t timers : {million / 100, million / 10, million}) {
    add_with_lead<Belfry>({"pause_spread", timers}, {timers, 50ms, 350ns, head_start}, Expiry{});
  }
  add_with_lead<BelfryNoPool>({"pause_spread", million}, {million, 50ms, 350ns, head_start},
                              Expiry{});
  add_with_lead<Belfry>({"pause_burst", million}, {million, 0ms, 250ns}, Expiry{});
  add_with_lead<Belfry>({"pause_postponed", million}, {million, 100ms, 400ns, head_start},
                        Postponed{});
  add_for<Belfry>({"pause_flood", million}, Flood{million});
  add_for<Belfry>({"pause_adds", million}, SlowAdds{million});
}

/// A peer's long pauses dwarf the noise, and a pass of them takes seconds, so they get one pass.
/// `set_up` is a guess at the time of one add with a random deadline.
template <class Peer>
void add_peer_pauses(Duration set_up) {
  for (const std::size_t timers : {million / 100, million / 10, million}) {
    add_with_lead<Peer>({"pause_spread", timers, Passes::one}, {timers, 50ms, set_up}, Expiry{});
  }
}

}  // namespace

void add_pause_benchmarks() {
  add_belfry_pauses();
  add_peer_pauses<Asio>(400ns);
  add_peer_pauses<LibeventWithPriorities>(400ns);
  add_peer_pauses<LockedMap>(2200ns);
  add_for_peers({"pause_adds", million, Passes::two}, SlowAdds{million});
}

}  // namespace bench
