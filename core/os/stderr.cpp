// O_NONBLOCK on stderr would reach every process that shares it, and another writer can take the
// room between a poll and a write. So a socket gets MSG_DONTWAIT, and a pipe or a terminal is
// opened a second time, non-blocking, for the one line. That needs /proc, permission and a free
// descriptor. Without them, or if a sandbox refuses one of these calls, a thread that lives for the
// one line does the write, and any waiting.

#include "os/stderr.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <exception>
#include <string>
#include <system_error>

#include "os/syscalls.hpp"
#include "os/thread.hpp"

namespace belfry::detail::os {
namespace {

/// This many lines may come at once, which is enough to show how a failure began.
constexpr int burst_of_lines = 10;
/// After those, one may come this often. With the counts between them, that is four lines a second.
constexpr std::chrono::nanoseconds line_interval = std::chrono::milliseconds(500);
/// How long a process that may be ending waits for the writer threads. A stuck one must not stop
/// it.
constexpr std::chrono::milliseconds patience_with_writers{100};

// There is no lock, so nobody waits for a thread that is frozen here, or that a fork left behind.
constinit std::atomic<std::int64_t> burst_allowed_at{0};  // in nanoseconds of the steady clock
constinit std::atomic<std::uint64_t> lines_left_out{0};
constinit std::atomic<int> writer_threads{0};

bool rate_allows_a_line() noexcept {
  constexpr std::int64_t interval = line_interval.count();
  const std::int64_t now = std::chrono::steady_clock::now().time_since_epoch().count();
  std::int64_t seen = burst_allowed_at;
  while (seen <= now + (burst_of_lines - 1) * interval) {
    if (burst_allowed_at.compare_exchange_weak(seen, std::max(seen, now) + interval)) return true;
  }
  return false;
}

bool is_whole(ssize_t written, const std::string& text) noexcept {
  return written == std::ssize(text);
}

/// A sandbox may refuse the question, and only ENOTTY is a sure no.
bool may_be_a_terminal(const struct stat& status) noexcept {
  return S_ISCHR(status.st_mode) && (isatty(STDERR_FILENO) != 0 || errno != ENOTTY);
}

/// Gives -1 if stderr cannot be opened a second time.
int reopen_stderr() noexcept {
  // To open the master side of a pseudo-terminal again would make a new terminal.
  unsigned number = 0;
  if (ioctl(STDERR_FILENO, TIOCGPTN, &number) == 0 || errno != ENOTTY) return -1;
  return open("/proc/thread-self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/// If the thread's write fails, it adds `lines` to those left out.
bool start_writer_thread(const std::string& text, std::uint64_t lines) noexcept {
  try {
    if (writer_threads.fetch_add(1) < burst_of_lines) {
      const Thread detached("belfry-stderr", [text, lines] {
        if (!is_whole(write(STDERR_FILENO, text.data(), text.size()), text))
          lines_left_out += lines;
        --writer_threads;
      });
      return true;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the line is left out
  }
  --writer_threads;
  return false;
}

void await_writer_threads() noexcept {
  const auto limit = std::chrono::steady_clock::now() + patience_with_writers;
  while (writer_threads > 0 && std::chrono::steady_clock::now() < limit) nap(brief_nap);
}

/// Returns false if the text, which stands for so many `lines`, was dropped or cut short.
bool write_without_waiting(const std::string& text, std::uint64_t lines) noexcept {
  const NoCancellation no_cancellation;
  pollfd room{STDERR_FILENO, POLLOUT, 0};
  struct stat status = {};
  if (poll(&room, 1, 0) < 0) return start_writer_thread(text, lines);
  if (room.revents != POLLOUT) return false;
  if (fstat(STDERR_FILENO, &status) != 0) return start_writer_thread(text, lines);
  if (S_ISSOCK(status.st_mode)) {
    const ssize_t sent =
        ::send(STDERR_FILENO, text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent < 0 && errno != EAGAIN ? start_writer_thread(text, lines) : is_whole(sent, text);
  }
  if (!S_ISFIFO(status.st_mode) && !may_be_a_terminal(status)) {  // no reader to wait for
    return is_whole(write(STDERR_FILENO, text.data(), text.size()), text);
  }
  const int own = reopen_stderr();
  if (own < 0) return start_writer_thread(text, lines);
  const bool whole = is_whole(write(own, text.data(), text.size()), text);
  close(own);
  return whole;
}

std::string count_line(std::uint64_t left_out) {
  return left_out == 0 ? "" : "belfry: lines left out: " + std::to_string(left_out) + "\n";
}

/// The count and the line go out in one write, so that no other thread's text comes between them.
void write_line(const char* context, std::string_view timer, const char* detail) noexcept {
  const int error = errno;
  const std::uint64_t left_out = lines_left_out.exchange(0);
  try {
    std::string text = count_line(left_out) + "belfry: " + context + ": ";
    text += detail != nullptr ? detail : "(null)";
    text += timer.empty() ? "\n" : " (timer " + std::string(timer) + ")\n";
    if (!write_without_waiting(text, left_out + 1)) lines_left_out += left_out + 1;
  } catch (const std::exception&) {
    lines_left_out += left_out + 1;
  }
  errno = error;
}

// It runs after the static destructors, and after the stop of shared().
[[gnu::destructor(101)]] void finish_messages_at_exit() noexcept {
  try {
    if (lines_left_out > 0) write_without_waiting(count_line(lines_left_out.exchange(0)), 0);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
  }
  await_writer_threads();
}

}  // namespace

void print_line(const char* context, std::string_view timer, const char* detail) noexcept {
  if (rate_allows_a_line()) return write_line(context, timer, detail);
  ++lines_left_out;
}

void print_vital_line(const char* context, std::string_view timer, const char* detail) noexcept {
  write_line(context, timer, detail);
  await_writer_threads();
}

void FailureLine::print(int error) noexcept {
  if (printed_.load(std::memory_order_relaxed) || printed_.exchange(true)) return;
  try {
    const std::string detail = std::generic_category().message(error) + "; " + consequence_;
    write_line(call_, {}, detail.c_str());
  } catch (const std::exception&) {
    printed_ = false;
  }
}

void forget_messages() noexcept {
  burst_allowed_at = 0;
  lines_left_out = 0;
  writer_threads = 0;
}

}  // namespace belfry::detail::os
