// CLI11 is slow to compile, so this file holds nothing else.

#include "scenarios/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace stress {

std::variant<Settings, int> parse_command_line(int argc, char** argv, Settings defaults,
                                               const std::vector<std::string>& scenarios) {
  Settings settings = std::move(defaults);
  CLI::App app("Plays many-thread scenarios against Belfry, and checks the contract in each.");
  app.add_option("--seconds", settings.seconds, "The time for all scenarios together")
      ->check(CLI::Range(0.0, 1e7))
      ->capture_default_str();
  app.add_option("--seed", settings.seed, "Of every random choice; a new one by default");
  app.add_option("--threads", settings.threads, "The most producers in a round")
      ->check(CLI::Range(1.0, 1024.0))
      ->capture_default_str();
  app.add_option("--scenario", settings.scenario, "Play only this one")
      ->check(CLI::IsMember(scenarios));
  app.add_option("--patience", settings.patience, "Seconds without progress that make a hang")
      ->check(CLI::Range(1.0, 1e7))
      ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  return settings;
}

}  // namespace stress
