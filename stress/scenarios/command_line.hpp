#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace stress {

struct Settings {
  double seconds = 30;
  std::uint64_t seed = 0;
  unsigned threads = 64;
  /// Empty for all.
  std::string scenario;
  unsigned patience = 0;
};

/// The settings, or the exit status after help or an error was printed.
std::variant<Settings, int> parse_command_line(int argc, char** argv, Settings defaults,
                                               const std::vector<std::string>& scenarios);

}  // namespace stress
