#pragma once

#include <chrono>

namespace stress {

/// Called by the library `belfry_stepping`, on whichever thread is in it, before and after every
/// atomic operation of its protocols. Each program that links that library defines it.
void between_steps() noexcept;

/// A program that simulates the clocks sets this, to stand in for the processor's cycle counter.
/// That then counts nanoseconds.
inline std::chrono::nanoseconds (*simulated_cycles)() noexcept = nullptr;

}  // namespace stress
