#pragma once

// The clocks and the descriptors, in place of clock_gettime and core/os/poller.cpp.
//
// Time moves when a case says so, or when the search ends a sleep by jumping to its wake-up time.
// It never jumps as far as `longest_jump`, so a wake-up that is lost leaves every thread blocked,
// even if a far timer is pending. The waker orders no memory.

#include <chrono>

namespace model {

inline constexpr std::chrono::minutes longest_jump{1};
/// What one turn of a wait for the clock takes.
inline constexpr std::chrono::microseconds spin_time{10};

/// The time since this execution began.
std::chrono::nanoseconds elapsed();
void pass(std::chrono::nanoseconds time);
/// From now on, each reading of a clock is a step, before which this much time may pass.
void drift(std::chrono::nanoseconds time);
/// A nap takes no time, unless the case has asked for that.
void nap(std::chrono::nanoseconds length);
void let_naps_take_time();
void step_wall_clock(std::chrono::nanoseconds step);

/// Blocks as a host loop's poll of TimerLoop::fd would.
void wait_until_readable();

}  // namespace model
