#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <string_view>

#include "harness.hpp"
#include "progress.hpp"

namespace {

/// Hundreds of schedulers at once need more than the usual 1,024 descriptors.
void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void add_benchmarks() {
  bench::add_floor_benchmarks();
  bench::add_throughput_benchmarks();
  bench::add_chain_benchmarks();
  bench::add_heartbeat_benchmarks();
  bench::add_lateness_benchmarks();
  bench::add_capacity_benchmarks();
  bench::add_pause_benchmarks();
  bench::add_leftover_benchmarks();
  bench::add_loop_benchmarks();
  bench::add_server_benchmarks();
  bench::add_asio_rearm_benchmarks();
  bench::add_asio_expiry_benchmarks();
  bench::add_asio_limit_benchmarks();
}

std::size_t run_with_progress() {
  bench::Progress progress;
  bench::before_each_pass([&progress](const std::string& name) { progress.begin_pass(name); });
  return benchmark::RunSpecifiedBenchmarks(&progress);
}

}  // namespace

/// Prints Google Benchmark's rows, or only its progress if the figures go to a file.
int main(int argc, char** argv) {
  const bool to_file = std::any_of(argv, argv + argc, [](std::string_view argument) {
    return argument.starts_with("--benchmark_out=");
  });
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  if (const bool valid = bench::scale() > 0 && bench::scale() <= 1; !valid) {
    std::cerr << "BELFRY_BENCH_SCALE must be above 0 and at most 1\n";
    return 2;
  }
  benchmark::AddCustomContext("scale", std::to_string(bench::scale()));
  allow_all_descriptors();
  add_benchmarks();
  return (to_file ? run_with_progress() : benchmark::RunSpecifiedBenchmarks()) == 0 ? 1 : 0;
}
