#pragma once

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <span>
#include <system_error>

namespace bench {

class Descriptor {
 public:
  /// Takes the result of `call`, and throws if that failed.
  Descriptor(int fd, const char* call) : fd_(fd) {
    if (fd < 0) throw std::system_error(errno, std::generic_category(), call);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(fd_); }

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

class Epoll {
 public:
  void watch(int fd) {
    epoll_event event{EPOLLIN, {.fd = fd}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
      throw std::system_error(errno, std::generic_category(), "epoll_ctl");
    }
  }

  /// The events, until the next call.
  std::span<const epoll_event> wait(int timeout_ms) {
    const int ready = epoll_wait(epoll_.get(), events_.data(), most_events, timeout_ms);
    return {events_.data(), ready < 0 ? 0 : static_cast<std::size_t>(ready)};
  }

 private:
  static constexpr int most_events = 64;

  Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC), "epoll_create1"};
  std::array<epoll_event, most_events> events_{};
};

}  // namespace bench
