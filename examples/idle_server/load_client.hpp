#pragma once

#include <chrono>
#include <cstdint>

#include "connection.hpp"

struct Load {
  unsigned connections;
  /// What the server is believed to enforce. The request's must not be the shorter.
  Timeouts timeouts;
  /// The least time to keep talking.
  std::chrono::milliseconds duration;
  /// How long past its timeout a connection may stay open before it counts as a survivor.
  std::chrono::milliseconds patience;
};

/// What the client did and saw, by its own clock and with no help from the server.
struct LoadReport {
  unsigned silent = 0;     ///< connections that were to fall silent: one in five
  unsigned trickling = 0;  ///< that kept sending and never ended their line: one in a hundred
  unsigned starved = 0;    ///< others that really were idle, because the machine was too busy
  unsigned survivors = 0;  ///< silent or trickling, and never closed
  unsigned early = 0;      ///< closed before a timeout had passed
  unsigned garbled = 0;    ///< echoes that differed from what was sent
  std::uint64_t echoes = 0;

  [[nodiscard]] bool passed() const { return survivors + early + garbled == 0; }
};

/// Raises this process's descriptor limit if it can, and says how many of the wanted connections
/// fit when both ends of each are here.
unsigned affordable_connections(unsigned wanted, unsigned server_threads);

/// Drives connections to the loopback port from the calling thread.
LoadReport drive_load(std::uint16_t port, const Load& load);
