#pragma once

// The one seam between the lock-free protocols and the machine. The model check and the stress
// scenarios build the same source over their own version of it, which BELFRY_SEAM names.
// Statistics and simulated clocks decide no race, and use std::atomic directly.
#ifdef BELFRY_SEAM
#include BELFRY_SEAM
#else

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "os/atomics.hpp"
#include "os/cycle_counter.hpp"
#include "os/memory.hpp"
#include "os/syscalls.hpp"

namespace belfry::detail::seam {

/// The checks set this, so that a batch of work can end at every possible point.
inline constexpr bool tiny_budgets = false;

template <class T>
using Atomic = std::atomic<T>;
using os::AtomicPair;
using os::cycles_within;
using os::increment;
using os::read_cycle_counter;

/// Orders this thread's earlier stores before its later loads. It publishes nothing.
inline void fence() noexcept { os::fence(); }
/// Has the effect of a fence on every thread of the process, for those that cannot afford their
/// own.
inline void fence_all_threads() noexcept { os::fence_all_threads(); }

/// Sleeps if `word` holds `expected`. It may return for no reason.
inline void wait(Atomic<std::uint32_t>& word, std::uint32_t expected) noexcept {
  os::futex_wait(&word, expected);
}
inline void wait_for(Atomic<std::uint32_t>& word, std::uint32_t expected,
                     std::chrono::nanoseconds timeout) noexcept {
  os::futex_wait_for(&word, expected, timeout);
}
inline void wake(Atomic<std::uint32_t>& word, int threads) noexcept {
  os::futex_wake(&word, threads);
}

/// A pause in a wait for another thread, off the lock-free paths.
inline void back_off(std::chrono::nanoseconds length = os::brief_nap) noexcept { os::nap(length); }

/// A pause in a short wait for the clock, or for work.
inline void spin() noexcept {}

/// An array of objects whose every byte is zero, or null without memory.
template <class T>
T* allocate_zeroed(std::size_t count, os::Pages pages) noexcept {
  return static_cast<T*>(os::allocate_zeroed(count * sizeof(T), pages));
}
template <class T>
void free_zeroed(T* array, std::size_t count) noexcept {
  os::free_zeroed(array, count * sizeof(T));
}
/// Any of these objects may become all zeroes. Gives the number of bytes that did.
template <class T>
std::size_t discard(T* first, std::size_t count) noexcept {
  return os::discard(first, count * sizeof(T));
}

/// This thread's T. It has no destructor, so it works from other thread_local destructors.
template <class T>
T& per_thread() noexcept {
  static constinit thread_local T value{};
  return value;
}

}  // namespace belfry::detail::seam

#endif
