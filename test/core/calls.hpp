#pragma once

// Watches, and on request fails, the library's calls of the allocator and the system. The linker
// sends them through calls.cpp (--wrap), which works beneath a sanitizer's allocator as well.

#include <belfry/time.hpp>
#include <cstdint>
#include <ctime>
#include <functional>

namespace belfry::test {

struct Cost {
  std::uint64_t allocations = 0;
  std::uint64_t locks = 0;
};

/// What `action` costs the calling thread.
Cost cost_of(const std::function<void()>& action);

/// The bytes that all threads have asked for so far, freed or not, and touched or not.
std::uint64_t bytes_allocated();

/// Runs `action` with memory for only this many allocations on the calling thread.
void with_allocations(int allowed, const std::function<void()>& action);

/// Makes so many of the calling thread's allocations fail, from now on.
void fail_next_allocations(int count);

/// Runs `action`, which may start only this many threads.
void with_threads(int allowed, const std::function<void()>& action);

/// The absolute time for which the newest timerfd of `clock` was last armed; zero if it was not.
Duration wakeup_time_of(clockid_t clock);

}  // namespace belfry::test
