// Re-arms a timer that has a wait pending, as a server does on each read. Every re-arm completes
// the old wait with operation_aborted, and that handler is run.

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <belfry/asio.hpp>
#include <belfry/timer_service.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "harness.hpp"

namespace bench {
namespace {

/// A set of timers that one handler at a time goes round, a few in each turn.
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
void rearm_on(benchmark::State& state, std::size_t threads) {
  const std::size_t rearms = scaled(million);
  belfry::TimerService timers({.workers = 0});
  asio::io_context context(static_cast<int>(threads));
  belfry::use_scheduler(context, timers);
  std::deque<Rearmer<Timer>> rearmers;
  while (rearmers.size() < threads) rearmers.emplace_back(context, rearms / threads);

  run_producers(threads, [&](std::size_t /*thread*/) {
    context.run();
  }).report(state, static_cast<std::int64_t>(rearms));
  state.counters["operations"] = static_cast<double>(rearms);
  for (const auto& one : rearmers) require(state, one.aborted() == rearms / threads);
}

}  // namespace

void add_asio_rearm_benchmarks() {
  for (const std::size_t threads : {1U, 2U}) {
    add({"asio_rearm", threads}, "steady_timer",
        [threads](benchmark::State& state) { rearm_on<asio::steady_timer>(state, threads); });
    add({"asio_rearm", threads}, "asio_timer",
        [threads](benchmark::State& state) { rearm_on<belfry::AsioTimer>(state, threads); });
  }
}

}  // namespace bench
