// Timers that expire and wait again, as heartbeats do. What counts is the CPU time of the whole
// process, since on a service the timer thread does some of the work.

#include <algorithm>
#include <asio/bind_executor.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>

#include "asio_timers/ways.hpp"

namespace bench::asio_timers {
namespace {

struct Load {
  std::size_t timers;
  Duration period;
  std::size_t expiries;
};

/// What the timers of one pass share.
struct Tally {
  /// Counts an expiry, and says whether its timer should wait again.
  bool count(const asio::error_code& error) {
    if (!error) ++expired;
    if (waits_left == 0) return false;
    --waits_left;
    return true;
  }

  Duration period;
  std::size_t waits_left;
  std::size_t expired = 0;
};

template <class Timer>
struct Beat {
  void wait(Duration delay) {
    timer.expires_after(delay);
    timer.async_wait([this](const asio::error_code& error) {
      if (tally.count(error)) wait(tally.period);
    });
  }

  Timer timer;
  Tally& tally;
};

struct Sleeper {
  void wait(Duration delay) {
    const auto on_waking = [this](const asio::error_code& error) {
      if (tally.count(error)) wait(tally.period);
    };
    belfry::async_sleep(*way.service, delay, asio::bind_executor(way.context, on_waking));
  }

  Way<belfry::AsioTimer>& way;
  Tally& tally;
};

/// The first expiries are spread evenly over one period.
void play(benchmark::State& state, asio::io_context& context, Load load, const auto& make_one) {
  const std::size_t expiries = std::max(scaled(load.expiries), load.timers);
  Tally tally{load.period, expiries - load.timers};
  std::deque<decltype(make_one(tally))> all;
  while (all.size() < load.timers) all.push_back(make_one(tally));

  run_producers(1, [&](std::size_t /*thread*/) {
    Duration delay{};
    for (auto& one : all) one.wait(delay += load.period / static_cast<std::int64_t>(load.timers));
    context.run();
  }).report(state, static_cast<std::int64_t>(expiries));
  state.counters["operations"] = static_cast<double>(expiries);
  require(state, tally.expired == expiries);
}

void add_load(const char* name, Load load) {
  const Case which{name, load.timers};
  add_each_way(which, 1, [load]<class Timer>(benchmark::State& state, Way<Timer>& way) {
    play(state, way.context, load,
         [&](Tally& tally) { return Beat<Timer>{Timer(way.context), tally}; });
  });
  add(which, "async_sleep", [load](benchmark::State& state) {
    Way<belfry::AsioTimer> way(1, true);
    play(state, way.context, load, [&](Tally& tally) { return Sleeper{way, tally}; });
  });
}

}  // namespace
}  // namespace bench::asio_timers

void bench::add_asio_expiry_benchmarks() {
  // In a flood, more is always due than one thread can handle.
  asio_timers::add_load("asio_flood", {.timers = 100, .period = 10us, .expiries = million / 2});
  asio_timers::add_load("asio_flood", {.timers = 10'000, .period = 1ms, .expiries = million / 2});
  asio_timers::add_load("asio_beats", {.timers = 20'000, .period = 500ms, .expiries = 40'000});
}
