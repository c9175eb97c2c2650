#pragma once

// The one seam between the lock-free protocols and the machine. The model check and the stress
// scenarios build the same source over their own version of it, which BELFRY_SEAM names.
// Statistics and simulated clocks decide no race, and use std::atomic directly.
#ifdef BELFRY_SEAM
#include BELFRY_SEAM
#else

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "os/memory.hpp"
#include "os/waiting.hpp"

namespace belfry::detail::seam {

template <class T>
using Atomic = std::atomic<T>;

/// Sleeps if `word` holds `expected`. It may return for no reason.
inline void wait(Atomic<std::uint32_t>& word, std::uint32_t expected) noexcept {
  os::futex_wait(&word, expected);
}
inline void wake(Atomic<std::uint32_t>& word, int threads) noexcept {
  os::futex_wake(&word, threads);
}

/// One step of a wait for another thread, off the lock-free paths.
inline void back_off() noexcept { os::nap(os::brief_nap); }

/// One step of a short wait for the clock.
inline void spin() noexcept {}

/// An array of objects whose every byte is zero, or null without memory.
template <class T>
T* allocate_zeroed(std::size_t count, os::Use use) noexcept {
  return static_cast<T*>(os::allocate_zeroed(count * sizeof(T), use));
}
template <class T>
void free_zeroed(T* array) noexcept {
  os::free_zeroed(array);
}

/// This thread's T. It has no destructor, so it works from other thread_local destructors.
template <class T>
T& per_thread() noexcept {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local T value{};
  return value;
}

}  // namespace belfry::detail::seam

#endif
