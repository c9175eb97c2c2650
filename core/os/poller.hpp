#pragma once

#include "time/instant.hpp"

namespace belfry::detail::os {

/// An owned descriptor.
class Descriptor {
 public:
  /// Takes the result of `call`, and throws std::system_error if that failed.
  Descriptor(int result, const char* call);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const noexcept { return fd_; }

 private:
  int fd_;
};

/// An eventfd and one absolute timerfd for each clock, behind one epoll descriptor.
/// Any thread may ring; one at a time uses the rest.
class Poller {
 public:
  Poller();

  /// Readable from a ring or an expiry until the next wait or clear.
  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }

  void ring() const noexcept;

  /// Sets each clock's timerfd. `never` disarms it.
  void arm(const PerClock<Instant>& times) noexcept;

  /// Sleeps until a ring or an expiry, and consumes it.
  void wait() noexcept;
  /// Consumes what has happened, without sleeping.
  void clear() noexcept;

 private:
  bool consume(int timeout_ms) noexcept;

  Descriptor epoll_;
  Descriptor bell_;
  PerClock<Descriptor> timers_;
  PerClock<Instant> armed_ = on_all_clocks(never);
};

}  // namespace belfry::detail::os
