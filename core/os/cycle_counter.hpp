#pragma once

// The processor's cycle counter. Reading it costs a third of what reading the clock does, as it
// does not wait for the instructions before it.

#include <chrono>
#include <cstdint>

namespace belfry::detail {

/// A value of the counter, or the difference of two.
enum class Cycles : std::uint64_t { none = 0 };

/// If the counter has gone back, as it may in a suspend, the result is very large.
constexpr Cycles operator-(Cycles later, Cycles earlier) noexcept {
  return Cycles{static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier)};
}

namespace os {

/// Call this only if `cycles_within` has returned something other than none.
inline Cycles read_cycle_counter() noexcept {
  std::uint64_t count = 0;
#if defined(__x86_64__)
  count = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
#endif
  return Cycles{count};
}

/// A number of cycles that surely take no longer than `time`. It is none unless the kernel keeps
/// time by this same counter, as only then is the counter steady, and the same on every CPU.
Cycles cycles_within(std::chrono::microseconds time) noexcept;

}  // namespace os
}  // namespace belfry::detail
