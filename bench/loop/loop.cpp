// Timers inside an event loop: what a turn costs, what heartbeats cost, and the longest turn.

#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <string>

#include "descriptor.hpp"
#include "harness.hpp"
#include "heartbeats.hpp"
#include "loop/belfry.hpp"
#include "loop/libev.hpp"
#include "loop/libuv.hpp"
#include "loop/long_turns.hpp"

namespace bench::loop {
namespace {

/// The floor: epoll_wait alone.
struct NoTimers {
  static constexpr const char* name = "floor";

  struct Timer {
    Timer(NoTimers& /*loop*/, Probe& /*target*/) {}
  };

  void start(Timer& /*timer*/, Duration /*delay*/) {}
  void cancel(Timer& /*timer*/) {}

  template <class Handler>
  void serve(int fd, Handler& handle) {
    Epoll epoll;
    epoll.watch(fd);
    while (epoll.wait(-1).empty() || handle()) {
    }
  }
};

/// Each turn finds one descriptor readable. Its request cancels the oldest of 1,024 timeouts, and
/// adds one.
struct OneRequestATurn {
  static constexpr std::size_t window = 1024;

  template <class Loop>
  void operator()(benchmark::State& state, Loop& loop) const {
    const Descriptor always_readable(eventfd(1, EFD_CLOEXEC), "eventfd");
    RunCounter fired;
    Timers<Loop> timers(loop, fired, window);
    std::size_t turns = 0;
    auto request = [&, end = Clock::now() + spell()] {
      auto& timer = timers[turns++ % window];
      loop.cancel(timer);
      loop.start(timer, request_timeout);
      return turns % window != 0 || Clock::now() < end;
    };
    const Stopwatch watch = run_producers(1, [&](std::size_t /*producer*/) {
      for (auto& timer : timers) loop.start(timer, request_timeout);
      loop.serve(always_readable.get(), request);
    });
    watch.report(state, static_cast<std::int64_t>(turns));
    require(state, fired.runs() == 0);
  }
};

/// A turn with nothing to do, among 250 timeouts. `prepare` may change their Schedule and the loop.
template <class Prepare>
void add_idle_turn(const char* subject, Prepare prepare) {
  constexpr std::size_t timeouts = 250;
  add({"idle_turn", timeouts}, subject, [prepare](benchmark::State& state) {
    RunCounter fired;
    belfry::TimerLoop loop;
    belfry::Schedule schedule = loop.after(idle_timeout);
    prepare(loop, schedule);
    for (std::size_t i = 0; i < timeouts; ++i) schedule.run(Call{&fired});
    const auto turns = static_cast<std::int64_t>(scaled(std::size_t{400'000}));
    const Stopwatch watch;
    for (std::int64_t i = 0; i < turns; ++i) {
      benchmark::DoNotOptimize(loop.timeout_ms());
      loop.run_due();
    }
    watch.report(state, turns);
    state.counters["operations"] = static_cast<double>(turns);
    require(state, fired.runs() == 0);
  });
}

void add_idle_turns() {
  using belfry::Schedule;
  using belfry::TimerLoop;
  const auto use_fd = [](TimerLoop& loop, Schedule& /*schedule*/) {
    benchmark::DoNotOptimize(loop.fd());
  };
  add_idle_turn("belfry", [](TimerLoop& /*loop*/, Schedule& /*schedule*/) {});
  add_idle_turn("belfry_slack",
                [](TimerLoop& /*loop*/, Schedule& schedule) { schedule = schedule.slack(1s); });
  add_idle_turn("belfry_fd", use_fd);
  add_idle_turn("belfry_fd_wall", [use_fd](TimerLoop& loop, Schedule& schedule) {
    use_fd(loop, schedule);
    loop.run_at(std::chrono::system_clock::now() + 1h, [] {});
  });
}

/// The loop has nothing to serve but the heartbeats, and a timerfd that says when to look at them.
struct LoopHeartbeats {
  template <class Loop>
  void operator()(benchmark::State& state, Loop& loop) const {
    const Descriptor alarm(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create");
    Heartbeats<Loop> heartbeats(loop);
    heartbeats.start([&] { loop.turn(); });  // The turn brings a cached time up to date.
    const timespec interval{0, heartbeats.between_looks().count()};
    const itimerspec setting{interval, interval};
    timerfd_settime(alarm.get(), 0, &setting, nullptr);
    auto look = [&] {
      std::uint64_t expiries = 0;
      return read(alarm.get(), &expiries, sizeof expiries) > 0 && heartbeats.look();
    };
    loop.serve(alarm.get(), look);
    heartbeats.report(state);
  }
};

template <class Loop>
void add_long_turns(Passes passes) {
  constexpr Duration set_up = 250ns;  // This is a guess at the time of one add.
  const auto pause = [passes](const std::string& kind) {
    return Case{"pause_turn_" + kind, million, passes};
  };
  add_with_lead<Loop>(pause("spread"), {million, 50ms, set_up}, Expiry{});
  add_with_lead<Loop>(pause("burst"), {million, 0ms, set_up}, Expiry{});
  add_with_lead<Loop>(pause("postponed"), {million, 100ms, 2 * set_up}, Postponed{});
  add_for<Loop>(pause("refreshed"), Refreshed{million});
  add_for<Loop>(pause("cancelled"), NearCancelled{million});
}

void add_benchmarks() {
  add_for<Belfry, BelfryPolled, Libev, Libuv, NoTimers>({"turn", 1}, OneRequestATurn{});
  add_idle_turns();
  add_for<Belfry, Libev, Libuv>({"heartbeats_loop", 100'000, Passes::one}, LoopHeartbeats{});
  add_long_turns<Belfry>(Passes::two);
  add_long_turns<Libev>(Passes::one);
  add_for<BelfrySlack>({"pause_turn_refreshed", million, Passes::two}, Refreshed{million});
  add_for<Belfry>({"pause_turn_flood", million}, Flood{million});
  add_for<Belfry>({"pause_turn_backlog", million}, Backlog{million});
}

}  // namespace
}  // namespace bench::loop

void bench::add_loop_benchmarks() { loop::add_benchmarks(); }
