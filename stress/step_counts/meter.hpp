#pragma once

// Counts the library's steps, and stands in for its clocks. Each use of a slot or a node passes
// through the seam, so it counts. A step takes a nanosecond, and no other time passes by itself, so
// the machine's speed and load change nothing.

#include <belfry/time.hpp>
#include <cstdint>
#include <ctime>
#include <functional>
#include <optional>

namespace work {

using Steps = std::int64_t;

/// Whether the calling thread's steps count. One thread's may at a time.
void count_steps(bool on);
Steps steps_so_far();
Steps steps_of(const std::function<void()>& action);

struct Calls {
  int clock_reads = 0;
  int system_calls = 0;  // on a timerfd, the eventfd or the epoll descriptor
};

/// Those that `action` makes on the calling thread.
Calls calls_of(const std::function<void()>& action);

/// Moves one clock, and not the others.
void jump(clockid_t clock, belfry::Duration time);
/// To the time for which the newest scheduler has set its timerfd of that clock, if any.
std::optional<belfry::Duration> time_to_wakeup(clockid_t clock);

/// The calling timer thread calls this in place of each sleep, uncounted, until it gives false.
void in_place_of_sleep(std::function<bool()> action);

}  // namespace work
