#include "harness.hpp"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <numeric>
#include <random>
#include <system_error>
#include <thread>
#include <utility>

namespace bench {
namespace {

std::function<void(const std::string&)> pass_listener;

/// Counts from the last CPU, since the first tends to take the interrupts.
void pin_this_thread(std::size_t place) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  std::vector<std::size_t> allowed;
  for (std::size_t cpu = CPU_SETSIZE; cpu-- > 0;) {
    if (CPU_ISSET(cpu, &cpus)) allowed.push_back(cpu);
  }
  CPU_ZERO(&cpus);
  CPU_SET(allowed[place % allowed.size()], &cpus);
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) {
    throw std::system_error(errno, std::generic_category(), "sched_setaffinity");
  }
}

}  // namespace

double scale() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  static const char* const text = std::getenv("BELFRY_BENCH_SCALE");
  static const double value = text == nullptr ? 1 : std::strtod(text, nullptr);
  return value;
}

std::size_t scaled(std::size_t count) {
  constexpr std::size_t most_producers = 8;  // so that they can share the count evenly
  if (scale() == 1) return count;
  const auto shrunk = static_cast<std::size_t>(static_cast<double>(count) * scale());
  return std::max(shrunk - shrunk % most_producers, most_producers);
}

Duration scaled(Duration time) {
  return std::max<Duration>(std::chrono::duration_cast<Duration>(time * scale()), 20ms);
}

Duration cpu_time(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

std::int64_t count_sleeps() {
  rusage usage{};
  if (getrusage(RUSAGE_SELF, &usage) != 0) {
    throw std::system_error(errno, std::generic_category(), "getrusage");
  }
  return usage.ru_nvcsw;
}

double resident_bytes() {
  double total = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

void settle_heap() { malloc_trim(0); }

Stopwatch run_producers(std::size_t producers, const std::function<void(std::size_t)>& body) {
  std::latch ready(static_cast<std::ptrdiff_t>(producers));
  std::latch go(1);
  std::vector<std::jthread> threads;
  threads.reserve(producers);
  for (std::size_t i = 0; i < producers; ++i) {
    threads.emplace_back([&, i] {
      pin_this_thread(i);
      ready.count_down();
      go.wait();
      body(i);
    });
  }
  ready.wait();
  const Stopwatch watch;
  go.count_down();
  return watch;
}

std::vector<std::uint32_t> shuffled(std::size_t count) {
  std::vector<std::uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0U);
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937_64(count));
  return numbers;
}

void add(const Case& which, const char* subject, std::function<void(benchmark::State&)> pass) {
  const std::string name = which.workload + "/" + std::to_string(which.number) + "/" + subject;
  const auto run = [name, pass = std::move(pass)](benchmark::State& state) {
    if (pass_listener) pass_listener(name);
    while (state.KeepRunning()) pass(state);
  };
  auto* added = benchmark::RegisterBenchmark(name.c_str(), run);
  added->Iterations(1)->Unit(benchmark::kMillisecond);
  if (which.passes != Passes::as_asked) added->Repetitions(static_cast<int>(which.passes));
}

void before_each_pass(std::function<void(const std::string&)> listener) {
  pass_listener = std::move(listener);
}

}  // namespace bench
