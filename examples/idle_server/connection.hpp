#pragma once

#include <atomic>
#include <belfry/belfry.hpp>
#include <chrono>
#include <string>

#include "socket.hpp"

struct Timeouts {
  /// How long a peer may say nothing.
  std::chrono::milliseconds idle;
  /// How long a request, which is a line, may take from its first byte to the end of its echo. It
  /// catches the peer that sends just enough never to be idle.
  std::chrono::milliseconds request;
};

/// How many connections each kind of timer has closed.
struct Closures {
  std::atomic<unsigned> idle = 0;
  std::atomic<unsigned> overdue = 0;
};

/// One peer's echo and its timers. It belongs to one I/O thread. The timers run on other
/// threads, and only shut the socket down; the I/O thread sees that and destroys the connection.
class Connection {
 public:
  enum class Next { read, write, close };

  Connection(Descriptor socket, belfry::Scheduler& timers, Timeouts timeouts, Closures& closures);
  /// First of all, so that no callback can reach a descriptor that was closed and reused.
  ~Connection() { group_.close_and_wait(); }

  /// Echoes what it can without blocking, and says what to wait for.
  Next serve();

 private:
  bool receive();
  bool send();
  void hang_up(std::atomic<unsigned>& count);

  Descriptor socket_;
  belfry::Scheduler& timers_;
  Closures& closures_;
  std::string unsent_;
  belfry::TimerGroup group_;
  belfry::Schedule request_;
  belfry::TimerId deadline_;  // of the request in progress
  belfry::Timer idle_;
};
