#pragma once

// All that Belfry keeps for each thread, and for the process, outside any scheduler.
//
// A host and its plugins may each hold a copy of the library, and pass schedulers to each other. So
// a scheduler remembers the Library that made it, and every copy goes through that one.

#include <atomic>
#include <cstdint>

#include "engine/access.hpp"
#include "engine/recent_time.hpp"
#include "slot/key.hpp"

namespace belfry::detail {

struct ThreadState;
struct Engine;
struct Registrations;

/// It starts out zeroed, and has no destructor, so that thread_local destructors can use timers.
struct ThisThread {
  /// Unregisters this thread from every scheduler that it has called. It runs when the thread
  /// exits.
  void unregister_everywhere() noexcept;

  Serial recent_scheduler;
  ThreadState* recent_thread_state;
  Registrations* registrations;

  RecentTime recent_time;  // for coarse delays

  ThreadId id;
  /// The TimerService whose own thread this is.
  Serial owner;
  /// These detect a coroutine that ignores a stop: see api/sleep.cpp. The first counts the sleeps
  /// refused since this thread last ran or ended a timer, and the second counts those runs and
  /// ends.
  unsigned refused_sleeps;
  std::uint64_t runs_and_ends;
};

/// One copy of the library, in one process. A call through one of these pointers also keeps the
/// compiler from reusing a thread-local address after user code that has changed threads.
struct Library {
  /// Sets up this copy, if that has not been done. Throws std::system_error.
  static Library this_copy();

  /// Whether this is a forked child of the process that called `this_copy`. Relaxed: the count
  /// changes only in a new child, which has one thread.
  [[nodiscard]] bool inherited() const noexcept {
    return forks->load(std::memory_order_relaxed) != forks_at_birth;
  }

  /// Returns this thread's state in an engine, or the fallback if there is no memory for one. It is
  /// null in a forked child. The caller ends its use with ThreadState::leave.
  ThreadState* (*find_thread_state)(Engine& engine) noexcept;
  ThisThread& (*this_thread)() noexcept;
  Serial (*new_serial)() noexcept;
  /// How many forks lie between the process that loaded the library and this one.
  const std::atomic<unsigned>* forks;
  unsigned forks_at_birth;
};

}  // namespace belfry::detail
