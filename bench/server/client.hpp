#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <vector>

#include "descriptor.hpp"
#include "harness.hpp"

namespace bench::server {

/// A request, and its reply.
using Message = std::array<char, 32>;

/// Keeps one call in flight on each connection. It uses epoll directly, so that it is faster than
/// the server that it measures.
class Client {
 public:
  void add_connection(int fd) {
    epoll_.watch(fd);
    connections_.push_back(fd);
  }

  /// Calls for that long, and waits for the last replies. False if one did not come.
  bool call_for(Duration time) {
    calls_ = 0;
    const auto end = Clock::now() + time;
    for (const int fd : connections_) call(fd);
    for (std::size_t in_flight = connections_.size(); in_flight > 0;) {
      const auto events = epoll_.wait(patience_ms);
      if (events.empty()) return false;
      for (const epoll_event& event : events) {
        if (!take_reply(event.data.fd)) return false;
        if (Clock::now() < end) {
          call(event.data.fd);
        } else {
          --in_flight;
        }
      }
    }
    return true;
  }

  /// One call on each connection, in two halves. They are not inlined, so that a count of
  /// instructions can leave them out by name.
  [[gnu::noinline]] void call_all() {
    calls_ = 0;
    for (const int fd : connections_) call(fd);
  }
  [[gnu::noinline]] bool hear_from_all() {
    return std::ranges::all_of(connections_, [this](int fd) { return take_reply(fd); });
  }

  /// Of the last call_for.
  [[nodiscard]] std::size_t calls() const { return calls_; }

  void hang_up() {
    for (const int fd : connections_) shutdown(fd, SHUT_RDWR);
  }

 private:
  static constexpr int patience_ms = 5000;

  /// A failure shows as a reply that does not come.
  void call(int fd) {
    const Message request{};
    send(fd, request.data(), request.size(), MSG_NOSIGNAL);
  }

  bool take_reply(int fd) {
    Message reply;
    if (recv(fd, reply.data(), reply.size(), MSG_WAITALL) != std::ssize(reply)) return false;
    ++calls_;
    return true;
  }

  Epoll epoll_;
  std::vector<int> connections_;
  std::size_t calls_ = 0;
};

}  // namespace bench::server
