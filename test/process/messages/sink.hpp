#pragma once

// Each kind of thing that stderr can be, with the end that a test reads from.

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "support/proc.hpp"
#include "support/testing.hpp"

namespace belfry::test {

enum class Kind { pipe, stream_socket, packet_socket, terminal, terminal_master, file };

inline std::string name_of_kind(const testing::TestParamInfo<Kind>& test) {
  constexpr std::array names{"Pipe",     "StreamSocket",   "PacketSocket",
                             "Terminal", "TerminalMaster", "File"};
  return names.at(static_cast<std::size_t>(test.param));
}

class Sink {
 public:
  explicit Sink(Kind kind) {
    if (kind == Kind::pipe) {
      EXPECT_EQ(pipe(ends_.data()), 0);
    } else if (kind == Kind::stream_socket || kind == Kind::packet_socket) {
      const int type = kind == Kind::stream_socket ? SOCK_STREAM : SOCK_SEQPACKET;
      EXPECT_EQ(socketpair(AF_UNIX, type, 0, ends_.data()), 0);
    } else if (kind == Kind::terminal || kind == Kind::terminal_master) {
      open_terminal();
      if (kind == Kind::terminal_master) std::swap(ends_[0], ends_[1]);
    } else {
      open_file();
    }
    EXPECT_EQ(fcntl(reader(), F_SETFL, O_NONBLOCK), 0);
  }
  Sink(const Sink&) = delete;
  ~Sink() {
    for (const int end : ends_) close(end);
  }

  [[nodiscard]] int reader() const { return ends_[0]; }
  [[nodiscard]] int writer() const { return ends_[1]; }
  void become_stderr() const { EXPECT_EQ(dup2(writer(), STDERR_FILENO), STDERR_FILENO); }
  void close_reader() { close(std::exchange(ends_[0], -1)); }

  /// Writes dots until there is no more room.
  void fill() const {
    const int flags = fcntl(writer(), F_GETFL);
    fcntl(writer(), F_SETFL, flags | O_NONBLOCK);
    // A terminal moves what it was given to a second buffer in the background, which makes room.
    const int patience_ms = isatty(writer()) == 1 ? 100 : 0;
    const std::string dots(512, '.');
    pollfd room{writer(), POLLOUT, 0};
    do {
      for (const std::size_t size : {dots.size(), std::size_t{1}}) {
        while (write(writer(), dots.data(), size) > 0) {
        }
      }
    } while (poll(&room, 1, patience_ms) == 1 || write(writer(), ".", 1) == 1);
    fcntl(writer(), F_SETFL, flags);
  }

  /// What can be read now.
  [[nodiscard]] std::string take() const {
    std::string text;
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = read(reader(), buffer.data(), buffer.size())) > 0;) {
      text.append(buffer.data(), static_cast<std::size_t>(size));
    }
    return text;
  }

  /// Waits for text that ends in `end`, and gives all of it.
  [[nodiscard]] std::string take_through(std::string_view end) const {
    std::string text;
    while (!text.ends_with(end) && is_readable(reader(), -1)) text += take();
    return text;
  }

 private:
  void open_terminal() {
    ends_[0] = posix_openpt(O_RDWR | O_NOCTTY);
    std::array<char, 64> name{};
    ASSERT_EQ(unlockpt(reader()), 0);
    ASSERT_EQ(ptsname_r(reader(), name.data(), name.size()), 0);
    ends_[1] = open(name.data(), O_RDWR | O_NOCTTY);
    termios raw{};
    cfmakeraw(&raw);
    raw.c_cflag |= CREAD | B38400;
    ASSERT_EQ(tcsetattr(writer(), TCSANOW, &raw), 0);
  }

  void open_file() {
    const std::string path = testing::TempDir() + "belfry-stderr-" + std::to_string(getpid());
    ends_ = {open(path.c_str(), O_RDONLY | O_CREAT | O_EXCL, 0600), open(path.c_str(), O_WRONLY)};
    unlink(path.c_str());
  }

  std::array<int, 2> ends_{-1, -1};
};

/// From here on, the process can open nothing. A limit of one still lets poll take a descriptor.
inline void use_up_descriptors() {
  static_cast<void>(open("/dev/null", O_RDONLY));  // in case the first is free
  const rlimit one{1, 1};
  EXPECT_EQ(setrlimit(RLIMIT_NOFILE, &one), 0);
}

}  // namespace belfry::test
