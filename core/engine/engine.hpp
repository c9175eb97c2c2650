#pragma once

#include <atomic>
#include <belfry/detail/callable.hpp>
#include <belfry/detail/plan.hpp>
#include <belfry/options.hpp>
#include <belfry/policy.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include "commands/command_queue.hpp"
#include "commands/doorbell.hpp"
#include "engine/callers.hpp"
#include "engine/frame.hpp"
#include "engine/stop_gate.hpp"
#include "os/fork.hpp"
#include "os/seam.hpp"
#include "slots/due_run.hpp"
#include "slots/slot_table.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

/// The part of a scheduler that any thread may call: every step of a timer's life but its expiry,
/// which belongs to the Agenda. It has no thread and no descriptor. Its members are defined in the
/// file named after their step.
class Engine : public std::enable_shared_from_this<Engine> {
 public:
  /// The engine outlives its last reference until every call that is inside it has returned.
  static std::shared_ptr<Engine> make(const Options& options, TimeSource time);

  // ---- add.cpp ----
  TimerId add(Duration delay, CallableSource callable);
  TimerId add(When when, CallableSource callable);
  TimerId add(const Plan& plan, CallableSource callable, AtLimit at_limit);

  // ---- cancel.cpp ----
  CancelResult cancel(TimerId id) noexcept;
  CancelResult cancel_and_wait(TimerId id) noexcept;

  // ---- move.cpp ----
  bool reset(TimerId id, When when) noexcept;
  bool refresh(TimerId id) noexcept;
  bool set_interval(TimerId id, Duration interval, From from);
  std::optional<Duration> remaining(TimerId id) noexcept;

  // ---- run.cpp ----
  /// Runs the callback here, unless the claim is stale. True if it ran.
  bool run(DueRun due) noexcept;
  /// Counts the run as missed instead.
  void skip(DueRun due) noexcept;
  void make_run_last(TimerId id) noexcept;
  /// Counts an error, and gives it to on_error.
  void report(TimerKey timer, const std::exception_ptr& error) noexcept;

  // ---- stop.cpp ----
  /// Refuses new timers, and cancels those that `mode` does not spare.
  void stop(Stop mode) noexcept;
  /// After a stop, waits until every timer is dead. False, at once, from inside this scheduler.
  bool wait_for_all() noexcept;
  /// Cancels what a stop spared, once nothing is left to run it.
  void cancel_spared() noexcept;

  // ---- For the drivers ----
  /// Whether this is a forked child's copy, on which every call does nothing.
  [[nodiscard]] bool inert() const noexcept { return birthplace_.left(); }
  [[nodiscard]] bool stopped() const noexcept { return inert() || gate_.closed(); }
  [[nodiscard]] std::size_t size() const noexcept { return inert() ? 0 : callers_.live_timers(); }
  [[nodiscard]] Stats stats() const noexcept { return inert() ? Stats{} : callers_.stats(); }
  [[nodiscard]] Serial serial() const noexcept { return callers_.serial(); }
  [[nodiscard]] const StopGate& gate() const noexcept { return gate_; }
  Clocks& clocks() noexcept { return clocks_; }
  SlotTable& slots() noexcept { return slots_; }
  CommandQueue& commands() noexcept { return commands_; }
  Doorbell& doorbell() noexcept { return doorbell_; }
  void count_wakeup() noexcept;

  /// Before any timer is added.
  void set_on_error(std::function<void(TimerId, std::exception_ptr)> on_error) noexcept {
    on_error_ = std::move(on_error);
  }

 private:
  class Visit;
  class Pinned;
  struct NewTimer;
  struct Started;
  enum class Moved : std::uint8_t { no, yes, must_notify };  // each says more than the last
  enum class Ending : std::uint8_t { finished, cancelled };

  Engine(const Options& options, TimeSource time);
  ~Engine() = default;
  static void retire(Engine* engine) noexcept;

  // ---- call.hpp ----
  template <class Result, class Body>
  Result call(Result if_inert, const Body& body);
  template <class Result, class Body>
  Result call_as_guest(Body body);
  template <class Result, class Body>
  Result with_timer(TimerId id, Result if_gone, const Body& body);

  // ---- steps.hpp ----
  void send(Caller& caller, SlotIndex index) noexcept;
  void send_unless_queued(Pinned& timer) noexcept;
  void notify(Pinned& timer) noexcept;
  CancelResult cancel(Pinned& timer) noexcept;
  void count_end(Caller& caller, Ending ending) noexcept;
  void end(Pinned& timer, Ending ending) noexcept;

  TimerId add(const NewTimer& timer, CallableSource callable, AtLimit at_limit);
  SlotIndex admit(Caller& caller);
  TimerId refuse(Caller& caller, AtLimit at_limit) const;
  void fill(Caller& caller, TimerKey key, Slot& slot, const NewTimer& timer,
            CallableSource callable);
  void open_extras(const Caller& caller, TimerKey key, const Plan& plan, Duration overdue);
  void settle_extras(Caller& caller, TimerKey key, OnStopRequest action) noexcept;
  void obey_stop_request(TimerKey key, OnStopRequest action) noexcept;
  bool seize(TimerId id) noexcept;
  CancelResult pin_and_cancel(TimerId id) noexcept;
  void destroy_user_objects(TimerKey key, Slot& slot, Extras* extras) noexcept;
  void wait_until_dead(Pinned& timer) noexcept;
  template <class Mover>
  bool move(TimerId id, const Mover& mover);
  template <class Mover>
  bool move_from_now(TimerId id, const Mover& mover);
  template <class Target>
  static Moved step_to(Pinned& timer, Instant now, const Target& target);
  std::optional<Started> start(Pinned& timer, Instant deadline, State if_last) noexcept;
  bool invoke(Pinned& timer, const Started& started) noexcept;
  void finish(Pinned& timer, bool ran) noexcept;
  template <class Body>
  void sweep(const Body& body);

  [[nodiscard]] bool owns(TimerId id) const noexcept { return Serial{id.scheduler()} == serial(); }
  [[nodiscard]] TimerId id_of(TimerKey key) const noexcept {
    if (key == TimerKey::none) return {};
    return {static_cast<std::uint64_t>(serial()), static_cast<std::uint64_t>(key)};
  }

  // Read by every call, and written at most once.
  os::Birthplace birthplace_;
  Clocks clocks_;
  StopGate gate_;
  std::size_t max_timers_;
  std::uint64_t seed_;
  std::function<void(TimerId, std::exception_ptr)> on_error_;
  CommandQueue commands_;

  SlotTable slots_;
  Doorbell doorbell_;
  Callers callers_{slots_, commands_};

  /// The live timers, counted only under max_timers_. Relaxed: it guards nothing but itself.
  alignas(cache_line) std::atomic<std::size_t> admitted_{0};
  /// Counts the deaths that somebody waits for: the word that they sleep on.
  alignas(cache_line) seam::Atomic<std::uint32_t> deaths_{0};
};

}  // namespace belfry::detail
