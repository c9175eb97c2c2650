#include "os/cpus.hpp"

#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ctime>

namespace belfry::detail::os {
namespace {

Affinity affinity_of(pid_t thread) noexcept {
  const std::optional<CpuSet> cpus = cpus_of(thread);
  if (!cpus) return {1, 0};
  std::size_t lowest = 0;
  while (!CPU_ISSET_S(lowest, sizeof *cpus, cpus->data())) ++lowest;
  return {static_cast<unsigned>(CPU_COUNT_S(sizeof *cpus, cpus->data())), static_cast<int>(lowest)};
}

/// A quota, with the low bits of when and by whom it was read.
struct alignas(std::uint64_t) QuotaReading {
  std::uint32_t second;
  std::uint16_t process;
  std::uint16_t cpus;
};

}  // namespace

std::optional<CpuSet> cpus_of(pid_t thread) noexcept {
  CpuSet cpus{};
  if (sched_getaffinity(thread, sizeof cpus, cpus.data()) != 0) return std::nullopt;
  return cpus;
}

Affinity thread_affinity() noexcept { return affinity_of(calling_thread); }
Affinity process_affinity() noexcept { return affinity_of(getpid()); }

// Every `Options{}` asks, and the answer takes several files to find. But it cannot be kept for
// good: a container may be resized, and a forked child moved to another cgroup.
unsigned cpu_quota() noexcept {
  static constinit std::atomic<QuotaReading> last{QuotaReading{}};
  const auto second = static_cast<std::uint32_t>(std::time(nullptr));
  const auto process = static_cast<std::uint16_t>(getpid());
  QuotaReading reading = last.load();
  if (reading.cpus == 0 || reading.second != second || reading.process != process) {
    reading = {second, process, static_cast<std::uint16_t>(read_cpu_quota(""))};
    last.store(reading);
  }
  return reading.cpus;
}

}  // namespace belfry::detail::os
