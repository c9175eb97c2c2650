#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <unordered_map>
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
    sent_[fd] = {};
  }

  /// Calls for that long, and waits for the last replies. False if one did not come.
  bool call_for(Duration time) {
    latencies_.clear();
    const auto end = Clock::now() + time;
    for (const auto& [fd, sent] : sent_) call(fd);
    for (std::size_t in_flight = sent_.size(); in_flight > 0;) {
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
    latencies_.clear();
    for (const auto& [fd, sent] : sent_) call(fd);
  }
  [[gnu::noinline]] bool hear_from_all() {
    return std::ranges::all_of(sent_, [this](const auto& one) { return take_reply(one.first); });
  }

  /// Of the last call_for.
  [[nodiscard]] std::size_t calls() const { return latencies_.size(); }
  [[nodiscard]] Duration p99() {
    const auto place = latencies_.begin() + std::ssize(latencies_) * 99 / 100;
    std::nth_element(latencies_.begin(), place, latencies_.end());
    return *place;
  }

  void hang_up() {
    for (const auto& [fd, sent] : sent_) shutdown(fd, SHUT_RDWR);
  }

 private:
  static constexpr int patience_ms = 5000;

  /// A failure shows as a reply that does not come.
  void call(int fd) {
    const Message request{};
    sent_[fd] = Clock::now();
    send(fd, request.data(), request.size(), MSG_NOSIGNAL);
  }

  bool take_reply(int fd) {
    Message reply;
    if (recv(fd, reply.data(), reply.size(), MSG_WAITALL) != std::ssize(reply)) return false;
    latencies_.push_back(Clock::now() - sent_[fd]);
    return true;
  }

  Epoll epoll_;
  std::unordered_map<int, Clock::time_point> sent_;
  std::vector<Duration> latencies_;
};

}  // namespace bench::server
