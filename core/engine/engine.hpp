#pragma once

#include <atomic>
#include <belfry/options.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>

#include "commands/command_queue.hpp"
#include "commands/doorbell.hpp"
#include "engine/access.hpp"
#include "engine/admission.hpp"
#include "engine/callers.hpp"
#include "engine/stop_gate.hpp"
#include "engine/this_thread.hpp"
#include "engine/waiters.hpp"
#include "engine/wall_watch.hpp"
#include "os/fork.hpp"
#include "slots/due_run.hpp"
#include "slots/storage.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// What any thread may ask of whatever plays the timer thread.
class Driver {
 public:
  /// Returns once every command sent before the call is dealt with, and spare ordering memory is
  /// freed. False if the timer thread is stuck.
  [[nodiscard]] virtual bool catch_up() noexcept = 0;
  /// Whether the timer thread has only just woken, or had nothing left to do.
  [[nodiscard]] virtual bool just_rested(Instant /*now*/) const noexcept { return false; }
  /// Offers each priority's runs that wait for a worker, oldest first, until `accept` takes one.
  /// False if it took none of those in the queue, and more are held back.
  [[nodiscard]] virtual bool offer_queued(
      const std::function<bool(DueRun)>& /*accept*/) const noexcept {
    return true;
  }

 protected:
  ~Driver() = default;
};

/// What the threads that use one scheduler share. It has no thread, no descriptor and no behaviour
/// of its own: each step of a timer's life is a function, in the file named after it.
///
/// Its life has two ends. When the last shared_ptr goes it is shut down: calls that are returning
/// are waited for, and what belongs to the user is released. Its memory lasts until the last Share
/// has gone too, and until then every call on it finds its timer ended.
struct Engine : std::enable_shared_from_this<Engine> {
  static std::shared_ptr<Engine> make(const Options& options, TimeSource time);
  void drop_user() noexcept;

  /// Whether this is a forked child's copy, on which every call does nothing.
  [[nodiscard]] bool inert() const noexcept { return birthplace.left(); }
  [[nodiscard]] bool stopped() const noexcept { return inert() || gate.closed(); }
  [[nodiscard]] bool owns(TimerId id) const noexcept { return Access::scheduler_of(id) == serial; }
  [[nodiscard]] TimerId id_of(TimerKey key) const noexcept { return Access::make_id(serial, key); }

  // Read by every call, and written once at most.
  const Library library;
  const Serial serial;
  const os::Birthplace birthplace;
  Clocks clocks;
  StopGate gate;
  const std::uint64_t seed;

  // Set by the driver, before any timer is added.
  bool stamps_coarse_timers = false;
  std::function<void(TimerId, std::exception_ptr)> on_error;
  std::weak_ptr<Driver> driver;

  alignas(cache_line) Admission admission;
  alignas(cache_line) CommandQueue commands;
  Storage storage;
  Doorbell doorbell;
  Waiters waiters;

  // Seldom written, or only by the timer thread and those who run its Tasks.
  WallWatch wall_watch;
  /// The thread that last borrowed a lease. Relaxed: only that thread cares.
  seam::Atomic<ThreadId> borrower{ThreadId::none};
  /// Those not yet called or dropped. Relaxed: it only spares stats() a search.
  std::atomic<std::size_t> open_tasks{0};
  /// The ShareCounts above zero, and one until the shutdown. Each releases its use to the last.
  seam::Atomic<std::size_t> users{1};
  Callers callers;

 private:
  Engine(const Options& options, TimeSource time);
  ~Engine() = default;
  static void shut_down(Engine* engine) noexcept;
};

}  // namespace belfry::detail
