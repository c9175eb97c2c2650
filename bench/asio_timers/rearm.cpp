// Timers that do not expire: what it takes to make one, to keep one waiting, and to re-arm one.

#include <asio/post.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "asio_timers/ways.hpp"

namespace bench::asio_timers {
namespace {

/// A set of timers that one handler at a time goes round, a few in each turn, as a server does on
/// each read. Every re-arm completes the old wait with operation_aborted, and that handler is run.
template <class Timer>
class alignas(64) Rearmer {
 public:
  Rearmer(asio::io_context& context, std::size_t rearms) : context_(context), left_(rearms) {
    while (timers_.size() < timer_count) rearm(timers_.emplace_back(context));
    asio::post(context_, [this] { take_turn(); });
  }

  [[nodiscard]] std::size_t aborted() const { return aborted_; }

 private:
  static constexpr std::size_t timer_count = 1024;
  static constexpr std::size_t rearms_in_a_turn = 16;

  void rearm(Timer& timer) {
    aborted_ += timer.expires_after(idle_timeout);
    timer.async_wait([](const asio::error_code& error) { benchmark::DoNotOptimize(error); });
  }

  void take_turn() {
    for (std::size_t i = 0; i < rearms_in_a_turn && left_ > 0; ++i) {
      rearm(timers_[--left_ % timer_count]);
    }
    if (left_ == 0) return timers_.clear();
    asio::post(context_, [this] { take_turn(); });
  }

  asio::io_context& context_;
  std::vector<Timer> timers_;
  std::size_t left_;
  std::size_t aborted_ = 0;
};

template <class Timer>
void rearm_on(benchmark::State& state, Way<Timer>& way, std::size_t threads) {
  const std::size_t rearms = scaled(million);
  asio::io_context& context = way.context;
  std::deque<Rearmer<Timer>> rearmers;
  while (rearmers.size() < threads) rearmers.emplace_back(context, rearms / threads);

  run_producers(threads, [&](std::size_t /*thread*/) {
    context.run();
  }).report(state, static_cast<std::int64_t>(rearms));
  state.counters["operations"] = static_cast<double>(rearms);
  for (const auto& one : rearmers) require(state, one.aborted() == rearms / threads);
}

template <class Timer>
void make_and_destroy(benchmark::State& state, Way<Timer>& way) {
  const std::size_t timers = scaled(2 * million);
  run_producers(1, [&](std::size_t /*thread*/) {
    for (std::size_t i = 0; i < timers; ++i) {
      Timer timer(way.context);
      benchmark::DoNotOptimize(timer);
    }
  }).report(state, static_cast<std::int64_t>(timers));
  state.counters["operations"] = static_cast<double>(timers);
}

template <class Timer>
void keep_waiting(benchmark::State& state, Way<Timer>& way) {
  const std::size_t count = scaled(million / 5);
  settle_heap();
  const double before = resident_bytes();
  std::vector<Timer> timers;
  timers.reserve(count);
  while (timers.size() < count) {
    timers.emplace_back(way.context, idle_timeout).async_wait([](const asio::error_code&) {});
  }
  state.counters["bytes"] = (resident_bytes() - before) / static_cast<double>(count);
}

}  // namespace
}  // namespace bench::asio_timers

void bench::add_asio_rearm_benchmarks() {
  using namespace asio_timers;
  add_each_way({"asio_make", 1}, 1, [](auto& state, auto& way) { make_and_destroy(state, way); });
  add_each_way({"asio_bytes", 1}, 1, [](auto& state, auto& way) { keep_waiting(state, way); });
  for (const std::size_t threads : {1U, 2U}) {
    add_each_way({"asio_rearm", threads}, threads,
                 [threads](auto& state, auto& way) { rearm_on(state, way, threads); });
  }
}
