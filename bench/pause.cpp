// The worst that a service does: how late a critical timer starts while it has much else to do.

#include <algorithm>
#include <atomic>
#include <thread>

#include "crowd.hpp"
#include "peers/all.hpp"

namespace bench {
namespace {

/// How often the main thread looks whether a pass is over: seldom, so that it disturbs nobody.
constexpr Duration nap = 10ms;

/// A critical timer that sets itself for each next millisecond, and keeps its worst lateness.
template <class Peer>
class Ticker final : public Probe {
 public:
  /// Ticks that are due before `split` are kept apart from the rest.
  explicit Ticker(Peer& peer, Clock::time_point split = {})
      : peer_(peer), timer_(peer, *this), split_(split) {
    peer_.start_critical(timer_, deadline_);
  }

  /// Waits for one more tick, which may be the latest of all, and stops the peer.
  void finish(benchmark::State& state) {
    finishing_ = true;
    finished_.wait_for(1, nap);
    peer_.stop();
    require(state, finished_.runs() == 1 && !early_, "the critical timer was lost, or early");
  }

  [[nodiscard]] double worst_before_us() const { return microseconds(worst_before_); }
  [[nodiscard]] double worst_us() const { return microseconds(worst_); }

  void fire() override {
    const Duration lateness = Clock::now() - deadline_;
    Duration& worst = deadline_ < split_ ? worst_before_ : worst_;
    worst = std::max(worst, lateness);
    early_ = early_ || lateness < -period;  // a peer may count from a cached time
    if (finishing_) {
      finished_.fire();
    } else {
      peer_.start_critical(timer_, deadline_ += (lateness / period + 1) * period);
    }
  }

 private:
  static constexpr Duration period = 1ms;

  RunCounter finished_;
  Peer& peer_;
  typename Peer::Timer timer_;
  Clock::time_point split_;
  Clock::time_point deadline_ = Clock::now() + period;
  Duration worst_before_{};
  Duration worst_{};
  bool early_ = false;
  std::atomic<bool> finishing_{false};
};

/// Counts runs, and notes when the first began.
class FirstRun final : public Probe {
 public:
  void fire() override {
    if (!seen_.load(std::memory_order_relaxed) && !seen_.exchange(true)) began = Clock::now();
    counter.fire();
  }

  RunCounter counter;
  Clock::time_point began;

 private:
  std::atomic<bool> seen_{false};
};

/// The floors: nothing is pending, and some threads keep the CPUs busy without calling the peer.
struct Undisturbed {
  std::size_t busy_threads;

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    Ticker<Peer> ticker(peer);
    const auto end = Clock::now() + scaled(300ms);
    run_producers(busy_threads, [end](std::size_t /*producer*/) {
      while (Clock::now() < end) {
      }
    });
    std::this_thread::sleep_until(end);
    ticker.finish(state);
    state.counters["worst_us"] = ticker.worst_us();
  }
};

/// A crowd with random deadlines waits, and then expires.
struct Expiry {
  bool watch_it_expire = true;

  template <class Peer>
  bool operator()(benchmark::State& state, Peer& peer, const Crowd& crowd, Duration lead) const {
    FirstRun fired;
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
  void watch(benchmark::State& state, Peer& peer, const FirstRun& fired, std::int64_t count,
             Clock::time_point first) const {
    Ticker<Peer> ticker(peer, first - 2ms);  // a tick just before the crowd may be caught in it
    std::this_thread::sleep_until(first - 2 * nap);
    if (watch_it_expire) fired.counter.wait_for(count, nap);
    ticker.finish(state);
    state.counters["pending_us"] = ticker.worst_before_us();
    if (!watch_it_expire) return;
    state.counters["worst_us"] = ticker.worst_us();
    state.counters["first_us"] = microseconds(fired.began - first);
    require(state, fired.counter.runs() == count);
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

/// How many adds in a million take over 100 µs, while a new service grows.
struct SlowAdds {
  std::size_t adds;

  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    RunCounter fired;
    settle_heap();
    peer.expect(1h);
    const std::size_t count = scaled(adds);
    Timers<Peer> timers(peer, fired, Peer::timer_is_only_an_id ? 1 : count);
    double slow = 0;
    Duration worst{};
    run_producers(1, [&](std::size_t /*producer*/) {
      auto last = Clock::now();
      for (std::size_t i = 0; i < count; ++i) {
        peer.start(timers[i % timers.size()], 1h);
        const auto now = Clock::now();
        if (now - last > 100us) ++slow;
        worst = std::max<Duration>(worst, now - last);
        last = now;
      }
    });
    peer.stop();
    state.counters["slow"] = slow * million / static_cast<double>(count);
    state.counters["worst_us"] = microseconds(worst);
    require(state, fired.runs() == 0);
  }
};

void add_belfry_pauses(std::size_t timers) {
  constexpr Duration head_start = 280ns;  // a little more than Wheel::time_to_open allows
  const Crowd spread{timers, 50ms, 250ns, head_start};
  add_with_lead<Belfry, BelfryNoPool>(sized("pause_spread", timers), spread, Expiry{});
  if (timers < million) return;
  const Crowd burst{timers, 0ms, 250ns};
  const Crowd postponed{timers, 100ms, 400ns, head_start};
  add_with_lead<Belfry, BelfryNoPool>(sized("pause_burst", timers), burst, Expiry{});
  add_with_lead<Belfry, BelfryNoPool>(sized("pause_postponed", timers), postponed, Postponed{});
  add_for<Belfry, BelfryNoPool>(sized("pause_flood", timers), Flood{timers});
  add_for<BelfrySmallPages>(sized("pause_adds", timers), SlowAdds{timers});
  if (timers == million) add_for<BelfryHugePages>(sized("pause_adds", timers), SlowAdds{timers});
}

void add_peer_pauses(std::size_t timers) {
  const auto once = [timers](const char* workload) { return Case{workload, timers, Passes::one}; };
  add_with_lead<Asio, LibeventWithPriorities>(once("pause_spread"), {timers, 50ms, 400ns},
                                              Expiry{});
  add_with_lead<LockedMap>(once("pause_spread"), {timers, 50ms, 2200ns}, Expiry{});
  if (timers < million) return;
  add_with_lead<Asio, LibeventWithPriorities, LockedMap>(once("pause_burst"), {timers, 0ms, 400ns},
                                                         Expiry{});
  add_with_lead<Asio, LibeventWithPriorities, LockedMap>(once("pause_postponed"),
                                                         {timers, 100ms, 1200ns}, Postponed{});
  add_for<Asio, LibeventWithPriorities, LockedMap>(once("pause_flood"), Flood{timers});
  add_for<Asio, Libevent, LockedMap>(once("pause_adds"), SlowAdds{timers});
}

}  // namespace

void add_pause_benchmarks() {
  for (const std::size_t busy : {std::size_t{0}, Flood::producers}) {
    const Case floor{"pause_floor", busy};
    add_for<Belfry, BelfryNoPool>(floor, Undisturbed{busy});
    add_for<Asio, LibeventWithPriorities, LockedMap>(floor.with(Passes::one), Undisturbed{busy});
  }
  for (const std::size_t timers : {million / 100, million / 10, million}) {
    add_belfry_pauses(timers);
    add_peer_pauses(timers);
  }
  // With ten million, most cases take a peer from ten seconds to a minute. This one is affordable.
  constexpr std::size_t most = 10 * million;
  add_belfry_pauses(most);
  add_with_lead<LibeventWithPriorities>(sized("pause_spread", most), {most, 50ms, 300ns},
                                        Expiry{.watch_it_expire = false});
}

}  // namespace bench
