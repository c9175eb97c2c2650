#include "os/cycle_counter.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <string_view>

#include "os/syscalls.hpp"
#include "time/clocks.hpp"

namespace belfry::detail::os {
namespace {

/// The kernel's name for the counter that read_cycle_counter reads.
#if defined(__x86_64__)
constexpr std::string_view counter_name = "tsc\n";
#elif defined(__aarch64__)
constexpr std::string_view counter_name = "arch_sys_counter\n";
#else
constexpr std::string_view counter_name = "no counter of this processor";
#endif

bool kernel_keeps_time_by_the_counter() noexcept {
  const NoCancellation no_cancellation;
  std::FILE* const file =
      std::fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
  if (file == nullptr) return false;
  std::array<char, 32> name{};
  const bool was_read = std::fgets(name.data(), name.size(), file) != nullptr;
  const bool was_closed = std::fclose(file) == 0;
  return was_read && was_closed && name.data() == counter_name;
}

/// The counter is read between the two readings of the clock. So whatever delays this thread can
/// only make the result too low, which is safe.
std::uint64_t measure_cycles_per_microsecond() noexcept {
  using namespace std::chrono_literals;
  constexpr Duration length = 10us;
  const Instant start = read_system_clock(ClockKind::steady);
  const Cycles first = read_cycle_counter();
  for (Instant now = start; now - start < length; now = read_system_clock(ClockKind::steady)) {
    // A clock that a test or a tool has stopped must not hang the process.
    constexpr Cycles far_too_many{10'000'000};
    if (read_cycle_counter() - first > far_too_many) return 0;
  }
  const Cycles counted = read_cycle_counter() - first;
  const Duration taken = read_system_clock(ClockKind::steady) - start;
  return static_cast<std::uint64_t>(counted) / static_cast<std::uint64_t>(taken / 1us + 1);
}

std::uint64_t find_cycles_per_microsecond() noexcept {
  if (!kernel_keeps_time_by_the_counter()) return 0;
  return std::max({measure_cycles_per_microsecond(), measure_cycles_per_microsecond(),
                   measure_cycles_per_microsecond()});
}

}  // namespace

// Threads that race here each find a rate, and any of them will do. A guarded static would do
// worse, as a fork could catch its guard locked.
Cycles cycles_within(std::chrono::microseconds time) noexcept {
  constexpr std::uint64_t unknown = ~std::uint64_t{0};
  static constinit std::atomic<std::uint64_t> rate{unknown};
  if (rate == unknown) rate = find_cycles_per_microsecond();
  return Cycles{rate * static_cast<std::uint64_t>(time.count())};
}

}  // namespace belfry::detail::os
