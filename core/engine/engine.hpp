#pragma once

#include <atomic>
#include <belfry/options.hpp>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>

#include "commands/command_queue.hpp"
#include "commands/waker.hpp"
#include "engine/access.hpp"
#include "engine/stop_state.hpp"
#include "engine/this_thread.hpp"
#include "engine/thread_registry.hpp"
#include "engine/timer_limit.hpp"
#include "engine/waiters.hpp"
#include "engine/wall_watch.hpp"
#include "os/process.hpp"
#include "slot/storage.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// The requests that any thread may make of the timer thread, or of whatever acts as one.
class Driver {
 public:
  /// Returns once every command sent before the call has been read, and the timer queue has freed
  /// its unused memory. Returns false if the timer thread is stuck.
  [[nodiscard]] virtual bool catch_up() noexcept = 0;

  /// Shows each priority's runs that wait for a worker, oldest first, until `accept` takes one.
  /// Returns true only if the only overdue runs are those, the ones behind them, and Tasks.
  [[nodiscard]] virtual bool show_overdue(const std::function<bool(ReadyRun)>& accept) noexcept = 0;

 protected:
  ~Driver() = default;
};

/// The state that all the threads of one scheduler share. It has no thread, no descriptor and no
/// behaviour of its own: each thing that can be done to a timer is a function in operations/.
///
/// It may outlast its scheduler, as thread_registry.hpp explains. Every call then finds its timer
/// ended.
struct Engine {
  Engine(const Options& options, TimeSource time);

  /// Whether this is a forked child's copy, on which every call does nothing.
  [[nodiscard]] bool in_forked_child() const noexcept { return library.inherited(); }
  [[nodiscard]] bool stopped() const noexcept {
    return in_forked_child() || stop_state.requested();
  }
  [[nodiscard]] bool owns(TimerId id) const noexcept { return Access::scheduler_of(id) == serial; }
  [[nodiscard]] TimerId id_of(TimerKey key) const noexcept { return Access::make_id(serial, key); }

  void note_coarse_use() noexcept {
    if (!has_coarse_timers.load(std::memory_order_relaxed))
      has_coarse_timers.store(true, std::memory_order_relaxed);
  }

  /// See WallWatch::note.
  void note_wall_offset(Duration offset) noexcept {
    if (wall_watch.note(offset)) waker.wake_now();
  }

  // Read by every call, and written once at most.
  const Library library;
  const Serial serial;
  Clocks clocks;
  StopState stop_state;
  const std::uint64_t seed;
  const ReadingLifetimes reading_lifetimes;
  /// Whether any Schedule has been coarse. Relaxed: it only tells a move which way is faster.
  std::atomic<bool> has_coarse_timers{false};

  // Set by the driver, before any timer is added.
  std::function<void(TimerId, std::exception_ptr)> on_error;
  std::weak_ptr<Driver> driver;
  bool has_own_thread = false;

  alignas(cache_line) TimerLimit timer_limit;
  Waiters waiters{storage.wait_words};
  alignas(cache_line) CommandQueue commands;
  Storage storage;
  Waker waker;

  // Seldom written, or only by the timer thread.
  WallWatch wall_watch;
  /// Whether any run has gone out as a Task. Relaxed: it only shortens a search by stats().
  std::atomic<bool> has_made_tasks{false};
  /// The thread that last pinned a timer. Relaxed: only that thread cares.
  seam::Atomic<ThreadId> pinner{ThreadId::none};
  /// The fork count of the last process in which refuse_in_child printed its warning.
  std::atomic<unsigned> forks_when_refused{library.forks_at_birth};
  const std::shared_ptr<ThreadRegistry> threads;
};

/// Gives the empty id for an add in a forked child. The first such add says so on stderr, as a
/// daemon that made its scheduler before it forked would otherwise just see no timer run.
[[gnu::cold, gnu::noinline]] TimerId refuse_in_child(Engine& engine) noexcept;

/// Gives back the memory of the free slots and blocks that are in no thread's cache, and returns
/// the number of bytes.
std::size_t trim(Engine& engine) noexcept;

}  // namespace belfry::detail
