// How many operations a second, beside the peers.

#include "workloads.hpp"

namespace bench {
namespace {

void read_clock(benchmark::State& state) {
  constexpr std::int64_t reads = 2'000'000;
  const Stopwatch watch;
  for (std::int64_t i = 0; i < reads; ++i) benchmark::DoNotOptimize(Clock::now());
  watch.report(state, reads);
}

}  // namespace

void add_throughput_benchmarks() {
  add("clock_read", 1, "floor", read_clock);
  for (const std::size_t producers : {1U, 2U, 8U})
    add_for_all("churn", producers, Churn{producers});
  add_for<BelfryDestructor>("churn", 1, Churn{1});
  // So many in flight that the timer thread has filed each before it is cancelled.
  add_for_all("churn_filed", 1, Churn{1, 65'536});
  add_for_all("churn_crossed", 2, CrossChurn{});
  for (const std::size_t producers : {1U, 2U})
    add_for_all("postpone", producers, Postpone{producers});
  for (const std::size_t producers : {1U, 8U}) {
    add_for_all("fire", producers, Fire{producers});
    add_for_all("post", producers, Post{producers});
  }
  add_for_all("repeating", 1, Repeating{});
}

}  // namespace bench
