#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "connection.hpp"

struct Arguments {
  /// Set: just serve. Empty: the demo.
  std::optional<std::uint16_t> port;
  unsigned threads = 4;
  unsigned connections = 3000;
  std::chrono::seconds duration{};
  Timeouts timeouts{};
};

/// Exits after printing the help, or what is wrong with the command line.
Arguments parse_arguments(int argc, char** argv);
