#include "connection.hpp"

#include <sys/socket.h>

#include <array>
#include <string_view>

Connection::Connection(Descriptor socket, belfry::Scheduler& timers, Timeouts timeouts,
                       Closures& closures)
    : socket_(std::move(socket)),
      timers_(timers),
      timeouts_(timeouts),
      closures_(closures),
      idle_(hang_up_after(timeouts.idle, closures.idle)) {}

Connection::Next Connection::serve() {
  if (unsent_.empty() && !receive()) return Next::close;
  if (!send()) return Next::close;
  return unsent_.empty() ? Next::read : Next::write;
}

bool Connection::receive() {
  std::array<char, 4096> buffer;
  const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size <= 0) return size < 0 && errno == EAGAIN;
  if (!timers_.refresh(idle_.id())) return false;  // too late: the timeout has begun to run
  if (!deadline_.id()) deadline_ = hang_up_after(timeouts_.request, closures_.overdue);
  unsent_.assign(buffer.data(), static_cast<std::size_t>(size));
  return true;
}

bool Connection::send() {
  const ssize_t size = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (size < 0) return errno == EAGAIN;
  const auto sent = std::string_view(unsent_).substr(0, static_cast<std::size_t>(size));
  if (sent.ends_with('\n')) {
    deadline_ = {};  // answered in time: this cancels it
  } else if (sent.find('\n') != std::string_view::npos) {
    timers_.refresh(deadline_.id());  // one request ended, and the next has begun
  }
  unsent_.erase(0, sent.size());
  return true;
}

belfry::ScopedTimer Connection::hang_up_after(belfry::Duration delay,
                                              std::atomic<unsigned>& count) {
  return timers_.after(delay).run_scoped([fd = socket_.get(), &count] {
    ++count;
    ::shutdown(fd, SHUT_RDWR);
  });
}
