// How many operations a second, beside the peers.

#include "peers/all.hpp"
#include "peers/belfry_kinds.hpp"
#include "peers/holding.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

void read_clock(benchmark::State& state) {
  constexpr std::int64_t reads = 2'000'000;
  const Stopwatch watch;
  for (std::int64_t i = 0; i < reads; ++i) benchmark::DoNotOptimize(Clock::now());
  watch.report(state, reads);
}

void add_churn() {
  for (const std::size_t producers : {1U, 2U, 8U}) {
    add_for_all({"churn", producers}, Churn{producers});
  }
  for (const std::size_t producers : {1U, 2U}) {
    add_for<BelfryCoarse, BelfryDestructor, BelfrySchedule, BelfryScoped, BelfryGroup, BelfryTimer>(
        {"churn", producers}, Churn{producers});
    add_for<BelfryHolding, AsioHolding, LibeventHolding, LockedMapHolding>(
        {"churn_holding", producers}, Churn{producers});
  }
  // So many in flight that the timer thread has filed each before it is cancelled.
  add_for_all({"churn_filed", 1}, Churn{1, 65'536});
  add_for_all({"churn_crossed", 2}, CrossChurn{});
}

}  // namespace

void add_throughput_benchmarks() {
  add({"clock_read", 1}, "floor", read_clock);
  add_churn();
  for (const std::size_t producers : {1U, 2U}) {
    add_for_all({"postpone", producers}, Postpone{producers});
  }
  for (const std::size_t producers : {1U, 8U}) {
    add_for<Belfry>({"fire", producers}, Fire{producers});
    add_for_peers({"fire", producers, Passes::one}, Fire{producers});  // seconds each
    add_for_all({"post", producers}, Post{producers});
  }
  add_for<BelfryNoPool, BelfryHugePages>({"fire", 1}, Fire{1});
  add_for<Belfry, BelfryNoPool, BelfryLoop>({"repeating", 1}, Repeating{});
  add_for_peers({"repeating", 1, Passes::two}, Repeating{});
}

}  // namespace bench
