#include "support/proc.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <limits>
#include <system_error>

namespace belfry::test {
namespace {

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

std::set<int> numbers_in(const char* path) {
  DIR* const directory = opendir(path);
  require(directory != nullptr, path);
  std::set<int> numbers;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread reads this stream
  while (const dirent* entry = readdir(directory)) {
    if (entry->d_name[0] != '.') numbers.insert(std::stoi(entry->d_name));
  }
  closedir(directory);
  return numbers;
}

/// Empty if there is no such file.
std::string text_of(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(file, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  close(file);
  return text;
}

/// In whole CPUs, from where a container shows its own cgroup.
unsigned container_quota() {
  const std::string text = text_of("/sys/fs/cgroup/cpu.max") +
                           text_of("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") +
                           text_of("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  char* rest = nullptr;
  const long quota = std::strtol(text.c_str(), &rest, 10);
  const long period = std::strtol(rest, nullptr, 10);
  if (quota <= 0 || period <= 0) return std::numeric_limits<unsigned>::max();
  return static_cast<unsigned>((quota + period - 1) / period);
}

/// One field of the thread's status; empty once the thread is gone.
std::string status_of(pid_t thread, const std::string& field) {
  const std::string status =
      "\n" + text_of("/proc/self/task/" + std::to_string(thread) + "/status");
  const std::string label = "\n" + field + ":\t";
  const std::size_t found = status.find(label);
  if (found == std::string::npos) return {};
  const std::size_t value = found + label.size();
  return status.substr(value, status.find('\n', value) - value);
}

}  // namespace

std::set<int> open_descriptors() {
  std::set<int> descriptors = numbers_in("/proc/self/fd");
  std::erase_if(descriptors, [](int fd) { return fcntl(fd, F_GETFD) < 0; });  // the listing's own
  return descriptors;
}

std::set<pid_t> threads_named(std::string_view prefix) {
  std::set<pid_t> threads = numbers_in("/proc/self/task");
  std::erase_if(threads, [&](pid_t id) { return !status_of(id, "Name").starts_with(prefix); });
  return threads;
}

pid_t this_thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

std::string this_thread_name() { return status_of(this_thread_id(), "Name"); }

bool is_asleep(pid_t thread) { return status_of(thread, "State").starts_with('S'); }

bool is_gone(pid_t thread) { return status_of(thread, "State").empty(); }

std::uint64_t sleeps_of(std::string_view prefix) {
  std::uint64_t sleeps = 0;
  for (const pid_t thread : threads_named(prefix)) {
    sleeps += std::stoull(status_of(thread, "voluntary_ctxt_switches"));
  }
  return sleeps;
}

unsigned usable_cpus() {
  cpu_set_t cpus;
  require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "sched_getaffinity");
  return std::min(static_cast<unsigned>(CPU_COUNT(&cpus)), container_quota());
}

void pin_to_one_cpu() {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &cpus);
  require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
}

bool is_readable(int descriptor, int timeout_ms) {
  pollfd request{.fd = descriptor, .events = POLLIN, .revents = 0};
  return poll(&request, 1, timeout_ms) == 1;
}

}  // namespace belfry::test
