#pragma once

// Stops a call after each of its instructions, with x86's trap flag, so that a test can try every
// point at which the kernel could preempt it.

#include <functional>

namespace belfry::test {

/// A sanitizer's atomics take locks, which a stopped thread would keep.
#if defined(__x86_64__) && !BELFRY_SANITIZED
inline constexpr bool can_single_step = true;
#else
inline constexpr bool can_single_step = false;
#endif

/// Makes `call`, and holds it after this many instructions while another thread runs `meanwhile`.
/// For as long as that returns true, the same happens after each further instruction. False if the
/// call was over before the first stop.
bool interrupt_after(int instructions, const std::function<void()>& call,
                     const std::function<bool()>& meanwhile);

}  // namespace belfry::test
