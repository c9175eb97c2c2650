// What the hardware allows, with no library.

#include <atomic>
#include <cstdint>

#include "harness.hpp"

namespace bench {
namespace {

std::uint64_t read_clock() {
  return static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
}

std::uint64_t read_cycle_counter() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  std::uint64_t cycles = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(cycles));
  return cycles;
#endif
}

template <class Step>
void time_steps(benchmark::State& state, Step step) {
  const auto steps = static_cast<std::int64_t>(scaled(2 * million));
  const Stopwatch watch;
  for (std::int64_t i = 0; i < steps; ++i) step();
  watch.report(state, steps);
}

/// The least that a lock-free cancel and add must do: swap a timer's state and deadline as one,
/// read the time, and publish the new timer with a store that later loads cannot pass.
template <auto read_time>
void least_churn(benchmark::State& state) {
  __uint128_t timer = 0;
  __uint128_t swaps = 0;
  std::atomic<std::uint64_t> deadline{0};
  benchmark::DoNotOptimize(&timer);
  benchmark::DoNotOptimize(&deadline);
  time_steps(state, [&] {
    if (__sync_bool_compare_and_swap(&timer, swaps, swaps + 1)) ++swaps;
    deadline.store(read_time(), std::memory_order_seq_cst);
  });
  require(state, swaps == scaled(2 * million), "a swap failed");
}

}  // namespace

void add_floor_benchmarks() {
  add({"floor", 1}, "clock", [](benchmark::State& state) {
    time_steps(state, [] { benchmark::DoNotOptimize(read_clock()); });
  });
  add({"floor", 1}, "churn_clock", least_churn<read_clock>);
  add({"floor", 1}, "churn_cycles", least_churn<read_cycle_counter>);
}

}  // namespace bench
