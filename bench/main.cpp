#include <benchmark/benchmark.h>

#include "harness.hpp"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  bench::add_throughput_benchmarks();
  bench::add_lateness_benchmarks();
  bench::add_capacity_benchmarks();
  return benchmark::RunSpecifiedBenchmarks() == 0 ? 1 : 0;
}
