#pragma once

#include <belfry/belfry.hpp>
#include <cstdint>
#include <thread>
#include <vector>

#include "connection.hpp"
#include "socket.hpp"

/// A TCP echo server on loopback. Each I/O thread has its own epoll set and its own connections;
/// all of them share one scheduler. It serves from construction to destruction.
class Server {
 public:
  /// Port 0 picks a free one.
  Server(belfry::Scheduler& timers, Timeouts timeouts, std::uint16_t port, unsigned threads);

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] const Closures& closures() const { return closures_; }

 private:
  class IoLoop;

  belfry::Scheduler& timers_;
  Timeouts timeouts_;
  Closures closures_;
  Descriptor listener_;
  std::vector<std::jthread> threads_;
};
