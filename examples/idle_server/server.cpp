#include "server.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <stop_token>
#include <unordered_map>

using namespace std::chrono_literals;

/// What one I/O thread owns.
class Server::IoLoop {
 public:
  explicit IoLoop(Server& server) : server_(server) {
    watch(EPOLL_CTL_ADD, server_.listener_.get(), EPOLLIN);
    watch(EPOLL_CTL_ADD, wake_.get(), EPOLLIN);
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake_on_stop(stop, [this] { ::eventfd_write(wake_.get(), 1); });
    std::array<epoll_event, 64> events{};
    while (!stop.stop_requested()) {
      const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), -1);
      for (int i = 0; i < count; ++i) {
        const int fd = events[static_cast<std::size_t>(i)].data.fd;
        if (fd == server_.listener_.get()) {
          accept(fd);
        } else if (fd != wake_.get()) {
          serve(fd);
        }
      }
    }
  }

 private:
  void accept(int listener) {
    const int fd = ::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
      connections_.try_emplace(fd, Descriptor(fd), server_.timers_, server_.timeouts_,
                               server_.closures_);
      watch(EPOLL_CTL_ADD, fd, EPOLLIN);
    } else if (errno == EMFILE || errno == ENFILE) {
      // The listener stays readable, so look away for a while instead of spinning.
      watch(EPOLL_CTL_MOD, listener, 0);
      resume_accepting_.arm(100ms);
    }
  }

  void serve(int fd) {
    const Connection::Next next = connections_.at(fd).serve();
    if (next == Connection::Next::close) {
      connections_.erase(fd);
    } else {
      watch(EPOLL_CTL_MOD, fd, next == Connection::Next::read ? EPOLLIN : EPOLLOUT);
    }
  }

  void watch(int operation, int fd, std::uint32_t events) const {
    epoll_event event{events, {.fd = fd}};
    checked(::epoll_ctl(epoll_.get(), operation, fd, &event), "epoll_ctl");
  }

  Server& server_;
  Descriptor epoll_{checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
  Descriptor wake_{checked(::eventfd(0, EFD_CLOEXEC), "eventfd")};
  std::unordered_map<int, Connection> connections_;
  belfry::Timer resume_accepting_ = server_.timers_.make_timer(
      [this] { watch(EPOLL_CTL_MOD, server_.listener_.get(), EPOLLIN); });
};

Server::Server(belfry::Scheduler& timers, Timeouts timeouts, std::uint16_t port, unsigned threads)
    : timers_(timers),
      timeouts_(timeouts),
      listener_(
          checked(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket")) {
  const int on = 1;
  checked(::setsockopt(listener_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
  const sockaddr_in address = loopback(port);
  checked(::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "bind");
  checked(::listen(listener_.get(), SOMAXCONN), "listen");
  while (threads_.size() < threads) {
    threads_.emplace_back(
        [loop = std::make_unique<IoLoop>(*this)](std::stop_token stop) { loop->run(stop); });
  }
}

std::uint16_t Server::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size),
          "getsockname");
  return ntohs(address.sin_port);
}
