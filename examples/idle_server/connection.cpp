#include "connection.hpp"

#include <sys/socket.h>

#include <array>
#include <string_view>
#include <utility>

Connection::Connection(Descriptor socket, belfry::Scheduler& timers, Timeouts timeouts,
                       Closures& closures)
    : socket_(std::move(socket)),
      timers_(timers),
      closures_(closures),
      group_(timers),
      request_(timers.after(timeouts.request).in(group_)),
      idle_(request_.after(timeouts.idle).make_timer([this] { hang_up(closures_.idle); })) {
  idle_.arm();
}

Connection::Next Connection::serve() {
  if (unsent_.empty() && !receive()) return Next::close;
  if (!send()) return Next::close;
  return unsent_.empty() ? Next::read : Next::write;
}

bool Connection::receive() {
  std::array<char, 4096> buffer;
  const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size <= 0) return size < 0 && errno == EAGAIN;
  if (!idle_.arm()) return false;  // too late: a timeout has closed the group
  if (!deadline_) deadline_ = request_.run([this] { hang_up(closures_.overdue); });
  unsent_.assign(buffer.data(), static_cast<std::size_t>(size));
  return true;
}

bool Connection::send() {
  const ssize_t size = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (size < 0) return errno == EAGAIN;
  const auto sent = std::string_view(unsent_).substr(0, static_cast<std::size_t>(size));
  if (sent.ends_with('\n')) {
    timers_.cancel(std::exchange(deadline_, {}));  // answered in time
  } else if (sent.find('\n') != std::string_view::npos) {
    timers_.refresh(deadline_);  // one request ended, and the next has begun
  }
  unsent_.erase(0, sent.size());
  return true;
}

void Connection::hang_up(std::atomic<unsigned>& count) {
  group_.close();
  ++count;
  ::shutdown(socket_.get(), SHUT_RDWR);
}
