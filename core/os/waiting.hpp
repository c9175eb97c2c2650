#pragma once

// Ways to sleep. None is a cancellation point.

#include <chrono>
#include <cstdint>

namespace belfry::detail::os {

/// Sleeps if the 32-bit word holds `expected`. It may return for no reason.
void futex_wait(const void* word, std::uint32_t expected) noexcept;
/// The same, for no longer than about `limit` on the steady clock.
void futex_wait(const void* word, std::uint32_t expected, std::chrono::nanoseconds limit) noexcept;
void futex_wake(const void* word, int threads) noexcept;

/// Long enough to let a thread of lower priority have this CPU.
inline constexpr std::chrono::microseconds brief_nap{20};
void nap(std::chrono::nanoseconds duration) noexcept;

}  // namespace belfry::detail::os
