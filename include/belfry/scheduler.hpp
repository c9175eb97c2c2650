#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/options.hpp>
#include <belfry/policy.hpp>
#include <belfry/schedule.hpp>
#include <belfry/sleep.hpp>
#include <belfry/stats.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

namespace belfry {

/// What application code takes: the part that TimerService, TimerLoop and VirtualTimers share.
/// Every member is safe from any thread, from a callback and from a capture's destructor, but not
/// from a signal handler.
///
/// A callback is any callable, move-only too, that returns void and takes nothing or a Tick&; one
/// that accepts both is called with nothing. It never starts before its deadline, and never runs
/// twice at once. A run sees what the thread that added or moved the timer did before, and what
/// the run before it did. The callable is destroyed exactly once, with no lock of the library
/// held, as soon as the timer ends.
///
/// An add throws std::invalid_argument for NaN or an empty callable, TooManyTimers at the limit
/// and std::bad_alloc without memory, and has then added nothing. On a stopped scheduler it gives
/// an empty id.
///
/// After a thread's first call, and except when storage must grow, adding a plain one-shot whose
/// callable is at most 24 bytes, and cancel, reset and refresh of a timer with no stop token, take
/// no lock, allocate nothing and never wait for another thread.
class BELFRY_API Scheduler {
 public:
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler();

  /// Adds a timer that is due now. It never runs inside the call. A thread's posts keep order.
  template <class F>
  TimerId post(F callback) {
    return run_after(Duration::zero(), std::move(callback));
  }

  /// Adds a one-shot on the steady clock. A delay of zero or less is due now.
  template <class F>
  TimerId run_after(AnyDuration delay, F callback) {
    return detail::with_source([&](auto source) { return add(delay, source); }, callback);
  }

  /// Adds a one-shot on the clock of `when`. A time that is past is due now.
  template <class F>
  TimerId run_at(AnyTime when, F callback) {
    return detail::with_source([&](auto source) { return add(when, source); }, callback);
  }

  /// Adds a repeating timer under Repeat::skip_missed. The first run is one period from now.
  template <class F>
  TimerId run_every(AnyDuration period, F callback) {
    return every(period).run(std::move(callback));
  }

  /// Each starts a Schedule, as its setter of the same name does.
  Schedule after(AnyDuration delay);
  Schedule at(AnyTime when);
  Schedule every(AnyDuration period, Repeat repeat = Repeat::skip_missed);

  /// Ends the timer, or makes the run in progress its last. It never waits for a run, and works
  /// without memory.
  CancelResult cancel(TimerId id) noexcept;

  /// As cancel, but returns only when no run is in progress and the callable is destroyed, whoever
  /// destroys it. It does not wait for what is on this thread's own stack. It deadlocks under a
  /// lock that the callback takes, or when two callbacks wait for each other.
  CancelResult cancel_and_wait(TimerId id) noexcept;

  /// Moves the next run to now + delay, or to `when` converted to the timer's clock.
  ///
  /// Every move gives true when the timer still has a run ahead. That run then starts no earlier
  /// than the new deadline, even if it was due and waiting, and later runs keep their period from
  /// it. A move gives false, and changes nothing, once the timer has ended, is cancelled or has
  /// begun its last run, or the scheduler is stopped.
  bool reset(TimerId id, AnyDuration delay);
  bool reset(TimerId id, AnyTime when);

  /// Moves the next run to now + the timer's interval: its period or, for a one-shot, the delay it
  /// was added with. False for a one-shot added with a time point, until it is given an interval.
  bool refresh(TimerId id);

  /// Replaces the interval, and moves the next run to one new interval after `from`. A timer with
  /// no interval, or an endless one, has no start and counts from now. A repeating timer's
  /// interval must be above zero. Unlike the other moves, this takes a brief lock on the timer.
  bool set_interval(TimerId id, AnyDuration interval, From from = From::now);

  /// The time until the next run: zero if it is due, empty if there is none.
  [[nodiscard]] std::optional<Duration> remaining(TimerId id) const noexcept;

  /// For `co_await`: see Sleep. A delay counts from the co_await.
  Sleep sleep_for(AnyDuration delay, std::stop_token token = {});
  Sleep sleep_until(AnyTime when, std::stop_token token = {});

  /// The time on one of the three clocks, as this scheduler sees it. Code that asks here can be
  /// tested on VirtualTimers.
  template <class C = Clock>
  [[nodiscard]] typename C::time_point now() const noexcept {
    return typename C::time_point(read_clock(detail::kind_of<C>()));
  }

  /// The number of timers that have not ended; exact at rest.
  [[nodiscard]] std::size_t size() const noexcept;

  /// Whether adds are refused: after a stop, and in a forked child.
  [[nodiscard]] bool stopped() const noexcept;

  [[nodiscard]] Stats stats() const;

 protected:
  Scheduler(const Options& options, detail::TimeSource time);
  [[nodiscard]] const std::shared_ptr<detail::Engine>& engine() const noexcept { return engine_; }

 private:
  friend class ScopedTimer;

  TimerId add(AnyDuration delay, detail::CallableSource source);
  TimerId add(AnyTime when, detail::CallableSource source);
  [[nodiscard]] Duration read_clock(detail::ClockKind clock) const noexcept;

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace belfry
