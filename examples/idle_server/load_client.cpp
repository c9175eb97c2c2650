#include "load_client.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "socket.hpp"

namespace {

using Clock = std::chrono::steady_clock;

constexpr int poll_ms = 5;
constexpr int connects_per_poll = 32;  // well within the smallest usual listen backlog
constexpr int messages_per_timeout = 6;

enum class Role { talker, silent, trickler };

Role role_of(std::size_t index) {
  if (index % 5 == 0) return Role::silent;
  return index % 100 == 1 ? Role::trickler : Role::talker;
}

/// One connection, with one message in flight at most. Each time is read before the server can
/// know of the event, and a closing is timed after it, so slowness cannot make one look early.
class Peer {
 public:
  Peer(std::uint16_t port, std::size_t index, Timeouts timeouts, LoadReport& report)
      : role_(role_of(index)), last_words_(index / 5 % 10), timeouts_(timeouts), report_(report) {
    const sockaddr_in address = loopback(port);
    checked(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "connect");
    if (role_ == Role::silent) ++report_.silent;
    if (role_ == Role::trickler) ++report_.trickling;
  }

  /// Negative once the server has hung up, which makes poll pass over it.
  [[nodiscard]] int fd() const { return open_ ? socket_.get() : -1; }
  [[nodiscard]] bool awaits_closing() const { return open_ && role_ != Role::talker; }

  /// The first moment at which the server may hang up.
  [[nodiscard]] Clock::time_point expiry() const {
    const Clock::time_point idle = answered_ + timeouts_.idle;
    return role_ == Role::trickler ? std::min(idle, opened_ + timeouts_.request) : idle;
  }

  void speak(Clock::time_point now) {
    if (!open_ || !expected_.empty() || (role_ == Role::silent && messages_ == last_words_)) return;
    if (messages_ > 0 && now < sent_ + timeouts_.idle / messages_per_timeout) return;
    expected_ = role_ == Role::trickler ? "." : "ping\n";
    sent_ = now;
    ++messages_;
    if (::send(socket_.get(), expected_.data(), expected_.size(), MSG_NOSIGNAL) < 0) hung_up();
  }

  void listen() {
    std::array<char, 16> buffer{};
    const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) return hung_up();
    const std::string_view echo(buffer.data(), static_cast<std::size_t>(size));
    if (!expected_.starts_with(echo)) ++report_.garbled;
    expected_.remove_prefix(std::min(echo.size(), expected_.size()));
    answered_ = sent_;
    if (expected_.empty()) ++report_.echoes;
  }

 private:
  void hung_up() {
    open_ = false;
    if (Clock::now() < expiry()) {
      ++report_.early;
    } else if (role_ == Role::talker) {
      ++report_.starved;
    }
  }

  Role role_;
  std::size_t last_words_;  // how many messages a silent peer sends first
  Timeouts timeouts_;
  LoadReport& report_;
  Descriptor socket_{checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
  bool open_ = true;
  std::size_t messages_ = 0;
  std::string_view expected_;
  Clock::time_point opened_ = Clock::now();
  Clock::time_point sent_ = opened_;
  Clock::time_point answered_ = opened_;  // when the last message that got an echo was sent
};

void exchange_messages(std::vector<Peer>& peers) {
  std::vector<pollfd> fds;
  fds.reserve(peers.size());
  const Clock::time_point now = Clock::now();
  for (Peer& peer : peers) {
    peer.speak(now);
    fds.push_back({peer.fd(), POLLIN, 0});
  }
  ::poll(fds.data(), fds.size(), poll_ms);
  for (std::size_t i = 0; i < peers.size(); ++i) {
    if (fds[i].revents != 0) peers[i].listen();
  }
}

}  // namespace

unsigned affordable_connections(unsigned wanted, unsigned server_threads) {
  rlimit limit{};
  checked(::getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  limit.rlim_cur = limit.rlim_max;
  checked(::setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
  const rlim_t others = 32 + rlim_t{2} * server_threads;
  if (limit.rlim_cur < others + 2) throw std::runtime_error("the descriptor limit is too low");
  return static_cast<unsigned>(std::min<rlim_t>(wanted, (limit.rlim_cur - others) / 2));
}

LoadReport drive_load(std::uint16_t port, const Load& load) {
  LoadReport report;
  std::vector<Peer> peers;
  const Clock::time_point end = Clock::now() + load.duration;
  const auto worth_waiting_for = [&](const Peer& peer) {
    return peer.awaits_closing() && Clock::now() < peer.expiry() + load.patience;
  };
  while (peers.size() < load.connections || Clock::now() < end ||
         std::ranges::any_of(peers, worth_waiting_for)) {
    for (int i = 0; i < connects_per_poll && peers.size() < load.connections; ++i) {
      peers.emplace_back(port, peers.size(), load.timeouts, report);
    }
    exchange_messages(peers);
  }
  for (const Peer& peer : peers) report.survivors += peer.awaits_closing() ? 1U : 0U;
  return report;
}
