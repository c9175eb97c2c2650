// Timers inside an event loop: what a turn costs, and the longest turn.

#include <sys/eventfd.h>

#include "descriptor.hpp"
#include "harness.hpp"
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

/// `set_up` is a guess at the time of one add.
template <class Loop>
void add_long_turns(std::size_t timers, Passes passes, Duration set_up) {
  add_with_lead<Loop>({"pause_turn_spread", timers, passes}, {timers, 50ms, set_up}, Expiry{});
  add_with_lead<Loop>({"pause_turn_burst", timers, passes}, {timers, 0ms, set_up}, Expiry{});
  add_with_lead<Loop>({"pause_turn_postponed", timers, passes}, {timers, 100ms, 2 * set_up},
                      Postponed{});
  add_for<Loop>({"pause_turn_refreshed", timers, passes}, Refreshed{timers});
  add_for<Loop>({"pause_turn_cancelled", timers, passes}, NearCancelled{timers});
}

void add_benchmarks() {
  add_for<Belfry, BelfryPolled, Libev, Libuv, NoTimers>({"turn", 1}, OneRequestATurn{});
  add_long_turns<Belfry>(million, Passes::as_asked, 250ns);
  add_long_turns<Belfry>(10 * million, Passes::one, 250ns);
  add_long_turns<Libev>(million, Passes::one, 250ns);
  for (const std::size_t timers : {million / 10, million, 10 * million}) {
    add_for<BelfrySlack>(sized("pause_turn_refreshed", timers), Refreshed{timers});
    if (timers >= million) add_for<Belfry>(sized("pause_turn_flood", timers), Flood{timers});
  }
}

}  // namespace
}  // namespace bench::loop

void bench::add_loop_benchmarks() { loop::add_benchmarks(); }
