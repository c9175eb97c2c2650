#include <array>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/command_line.hpp"
#include "scenarios/round.hpp"
#include "support/verdict.hpp"
#include "support/watchdog.hpp"

namespace stress {
namespace {

using Seconds = std::chrono::duration<double>;

struct Scenario {
  const char* name;
  std::uint64_t (*play)(Round&);
};

constexpr auto scenarios = std::to_array<Scenario>({
    {"crowd", play_crowd},
    {"order", play_order},
    {"refreshers", play_refreshers},
    {"movers", play_movers},
    {"limit", play_limit},
    {"repeating", play_repeating},
    {"stop", play_stop},
    {"destruction", play_destruction},
    {"turnover", play_turnover},
    {"wakeup", play_wakeup},
    {"loop", play_loop},
    {"executor", play_executor},
    {"tokens", play_tokens},
    {"requests", play_requests},
    {"coroutines", play_coroutines},
    {"arming", play_arming},
    {"via", play_via},
    {"groups", play_groups},
    {"coarse", play_coarse},
    {"spikes", play_spikes},
    {"torrent", play_torrent},
});

constexpr Seconds progress_interval{5};

std::string repeat_command(const Settings& settings) {
  return "./dev stress --sanitizer " BELFRY_STRESS_SANITIZER " --seed " +
         std::to_string(settings.seed) + " --threads " + std::to_string(settings.threads);
}

/// A scenario's rounds depend on its name and the seed, so they are the same when it plays alone.
std::uint64_t play(const Scenario& scenario, const Settings& settings, Seconds share) {
  set_failure_hint("Repeat with: " + repeat_command(settings) + " --scenario " + scenario.name +
                   " --seconds " + std::to_string(std::lround(2 * share.count()) + 10));
  std::printf("%-12s", scenario.name);
  std::fflush(stdout);

  Random random(settings.seed + std::hash<std::string_view>{}(scenario.name));
  std::uint64_t rounds = 0;
  std::uint64_t operations = 0;
  const TimePoint start = Clock::now();
  for (Seconds next_report = progress_interval;;) {
    Round round(random.split(), settings.threads);
    operations += scenario.play(round);
    ++rounds;
    heartbeat();

    const Seconds elapsed = Clock::now() - start;
    const bool done = elapsed >= share;
    if (!done && elapsed < next_report) continue;
    std::printf("%7.1f s %8" PRIu64 " rounds %12" PRIu64 " operations", elapsed.count(), rounds,
                operations);
    std::printf(done ? "  ok\n" : "\n            ");
    std::fflush(stdout);
    if (done) return operations;
    next_report = elapsed + progress_interval;
  }
}

void play_all(const Settings& settings) {
  std::printf("Seed %" PRIu64 ". To repeat a failure: %s --scenario NAME\n", settings.seed,
              repeat_command(settings).c_str());
  const Watchdog watchdog(std::chrono::seconds{settings.patience});
  const bool all = settings.scenario.empty();
  const Seconds share{settings.seconds / (all ? static_cast<double>(scenarios.size()) : 1)};
  std::uint64_t operations = 0;
  for (const Scenario& scenario : scenarios) {
    if (all || settings.scenario == scenario.name) operations += play(scenario, settings, share);
  }
  std::printf("Passed: %" PRIu64 " operations with seed %" PRIu64 ".\n", operations, settings.seed);
}

int run(int argc, char** argv) {
  std::vector<std::string> names;
  names.reserve(scenarios.size());
  for (const Scenario& scenario : scenarios) names.emplace_back(scenario.name);

  Settings defaults;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  defaults.seed = Random(static_cast<std::uint64_t>(now)).below(1'000'000'000U);
  defaults.patience = Watchdog::default_patience.count();

  const auto parsed = parse_command_line(argc, argv, defaults, names);
  if (const int* const status = std::get_if<int>(&parsed)) return *status;
  play_all(std::get<Settings>(parsed));
  return 0;
}

}  // namespace
}  // namespace stress

int main(int argc, char** argv) { return stress::run(argc, argv); }
