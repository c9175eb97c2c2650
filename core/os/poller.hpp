#pragma once

#include <atomic>
#include <cstdint>

#include "time/instant.hpp"

namespace belfry::detail::os {

/// An owned descriptor. It is never 0, 1 or 2, even if those are closed: a daemon may point them at
/// /dev/null later.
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
/// Any thread may call `wake`; one at a time uses the rest. None of it is a cancellation point.
///
/// If the kernel refuses to set a timerfd or to wait, a line on stderr says so, and the poller
/// wakes its user again and again, so that no timer is lost.
class Poller {
 public:
  Poller();

  /// The descriptor is readable from a `wake` or an expiry until the next `wait` or `clear`.
  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }

  void wake() noexcept;

  /// Sets each clock's timerfd. `never` disarms it. A wall timerfd that is armed also expires when
  /// the system time is set. Where the kernel cannot do that, the steady one expires now and then.
  void arm(const PerClock<Instant>& times) noexcept;

  /// Sleeps until a `wake` or an expiry, and consumes it.
  void wait() noexcept;
  /// Consumes what has happened by `now`, without sleeping. If that can only be nothing, it makes
  /// no system call.
  void clear(const PerClock<Instant>& now) noexcept;

 private:
  void set_timerfd(ClockKind clock, Instant time) noexcept;
  bool consume(int timeout_ms) noexcept;
  [[nodiscard]] bool may_have_been_set(const PerClock<Instant>& now) noexcept;

  Descriptor epoll_;
  Descriptor event_fd_;
  PerClock<Descriptor> timers_;
  PerClock<Instant> armed_ = on_all_clocks(never);
  bool has_cancel_on_set_ = true;  // of the system time
  bool timerfd_failed_ = false;
  // These let `clear` skip a system call. Each `wake` counts itself before and after its write. If
  // no more have begun than had ended before the last clear, the eventfd has nothing new.
  std::atomic<std::uint64_t> wakes_begun_{0};
  std::atomic<std::uint64_t> wakes_ended_{0};
  std::uint64_t wakes_cleared_ = 0;
  Duration wall_offset_{};  // from the steady clock, at the last clear
  unsigned clears_ = 0;
};

}  // namespace belfry::detail::os
