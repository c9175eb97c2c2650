#pragma once

// All that Belfry keeps for each thread, and for the process, outside any scheduler.
//
// A host and its plugins may each hold a copy of the library, and pass schedulers to each other. So
// a scheduler remembers the Library that made it, and every copy goes through that one.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/access.hpp"
#include "slots/key.hpp"

namespace belfry::detail {

struct Caller;
struct Engine;

/// A thread's note of its record in one scheduler. It does not keep that scheduler alive.
struct Membership {
  Serial scheduler = Serial::none;
  Caller* record = nullptr;
  std::weak_ptr<Engine> engine;
};

/// It starts out zeroed, and has no destructor, so that thread_local destructors can use timers.
class ThisThread {
 public:
  /// This thread's record in a scheduler, if it has one.
  [[nodiscard]] Caller* find(Serial scheduler) noexcept {
    return recent_scheduler_ == scheduler ? recent_record_ : look_up(scheduler);
  }
  /// Makes room for one `join`. Throws std::bad_alloc.
  void reserve();
  void join(Membership membership) noexcept;
  /// Hands back all of this thread's records. It runs when the thread exits.
  void leave_all() noexcept;

  ThreadId id;
  /// The TimerService whose own thread this is.
  Serial owner;
  /// Sleeps refused since this thread last began to run or to end a timer, and its count of those.
  unsigned refused_sleeps;
  std::uint64_t runs_and_ends;

 private:
  Caller* look_up(Serial scheduler) noexcept;
  [[nodiscard]] Membership& entry_for(Serial scheduler) const noexcept;

  Serial recent_scheduler_;
  Caller* recent_record_;
  Membership* table_;  // open addressing, at most half full
  std::size_t capacity_;
  std::size_t size_;
};

/// One copy of the library.
struct Library {
  /// Sets up this copy, if that has not been done. Throws std::system_error.
  static const Library& this_copy();

  /// A call through a pointer also keeps the compiler from reusing a thread-local address after
  /// user code that has changed threads.
  ThisThread& (*this_thread)() noexcept;
  /// Arranges for leave_all at this thread's exit. False without memory.
  bool (*watch_for_exit)(ThisThread&) noexcept;
  ThreadId (*new_thread_id)() noexcept;
  Serial (*new_serial)() noexcept;
};

}  // namespace belfry::detail
