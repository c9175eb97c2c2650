#include "process/quota/machine.hpp"

#include <sched.h>
#include <sys/timerfd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace belfry::test {
namespace {

const char* machine_root = "";
unsigned machine_cpus = 0;
std::atomic<Duration> armed_for{};

}  // namespace

FakeRoot::FakeRoot() : path_(std::filesystem::temp_directory_path() / "belfry-root-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category());
}

FakeRoot::~FakeRoot() { std::filesystem::remove_all(path_); }

void FakeRoot::write(std::string_view file, std::string_view text) const {
  const std::filesystem::path path = path_ + std::string(file);
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << text << '\n';
}

void move_to_machine(const FakeRoot& root, unsigned cpus) {
  machine_root = root.path();
  machine_cpus = cpus;
}

Duration last_alarm() { return armed_for; }

decltype(fopen) real_fopen asm("__real_fopen");
std::FILE* open_under_root(const char* path, const char* mode) asm("__wrap_fopen");
std::FILE* open_under_root(const char* path, const char* mode) {
  return real_fopen((std::string(machine_root) + path).c_str(), mode);
}

decltype(sched_getaffinity) real_getaffinity asm("__real_sched_getaffinity");
int get_affinity(pid_t thread, std::size_t size, cpu_set_t* cpus) asm("__wrap_sched_getaffinity");
int get_affinity(pid_t thread, std::size_t size, cpu_set_t* cpus) {
  if (machine_cpus == 0) return real_getaffinity(thread, size, cpus);
  CPU_ZERO_S(size, cpus);
  for (std::size_t cpu = 0; cpu < machine_cpus; ++cpu) CPU_SET_S(cpu, size, cpus);
  return 0;
}

decltype(timerfd_settime) real_settime asm("__real_timerfd_settime");
int set_time(int fd, int flags, const itimerspec* time,
             itimerspec* old) asm("__wrap_timerfd_settime");
int set_time(int fd, int flags, const itimerspec* time, itimerspec* old) {
  const Duration when =
      std::chrono::seconds{time->it_value.tv_sec} + Duration{time->it_value.tv_nsec};
  if (when != Duration::zero()) armed_for = when;
  return real_settime(fd, flags, time, old);
}

}  // namespace belfry::test
