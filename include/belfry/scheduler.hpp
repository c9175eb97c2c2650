#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/options.hpp>
#include <belfry/policy.hpp>
#include <belfry/schedule.hpp>
#include <belfry/sleep.hpp>
#include <belfry/stats.hpp>
#include <belfry/time.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_id.hpp>
#include <belfry/timer_info.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

namespace belfry {

namespace detail {
class SchedulerLink;
}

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
/// After a thread's first call, and except when storage must grow, adding a timer whose callable
/// is at most 64 bytes, every move, and cancel take no lock, allocate nothing and never wait for
/// another thread. That leaves out adding or ending a timer that has a stop token, a group or a
/// calendar.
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
  Schedule after(AnyDuration delay) { return {*engine_, detail::checked(delay)}; }
  Schedule at(AnyTime when) { return {*engine_, detail::checked(when)}; }
  Schedule every(AnyDuration period, Repeat repeat = Repeat::skip_missed);

  /// Starts a Schedule of repeating wall-clock timers, whose deadlines come from `next`: the first
  /// time after its argument, or empty for no more. Each timer has its own copy. It is asked at the
  /// add, after each run, and when the system time is set back by more than three hours. If it
  /// throws, or gives no later time, the add throws; later on, on_error hears, and it is asked
  /// again from a few later times before the timer ends.
  Schedule calendar(std::function<std::optional<WallTime>(WallTime after)> next);

  /// Makes an idle Timer on the steady clock. It has no interval, and its arm() is due now.
  template <class F>
  [[nodiscard]] Timer make_timer(F callback) {
    return Schedule(*engine_).make_timer(std::move(callback));
  }

  /// Ends the timer, or makes the run in progress its last. It never waits for a run, and works
  /// without memory.
  CancelResult cancel(TimerId id) noexcept;

  /// As cancel, but returns only when no run is in progress, the callable is destroyed and its
  /// Executor is released. It does not wait for what is on this thread's own stack. It deadlocks
  /// under a lock that the callback takes, or when two callbacks wait for each other.
  CancelResult cancel_and_wait(TimerId id) noexcept;

  /// Moves the next run to now + delay, or to `when`. A one-shot then waits on that time's clock,
  /// and a repeating timer converts it to its own.
  ///
  /// Every move gives true when the timer still has a run ahead. That run then starts no earlier
  /// than the new deadline, even if it was due and waiting, and later runs keep their period from
  /// it. A move gives false, and changes nothing, once the timer has ended, is cancelled or has
  /// begun its last run, or the scheduler is stopped. Moves that overlap have the effect of some
  /// order of them, each counting from a moment of its own call, with those moments in that order.
  bool reset(TimerId id, AnyDuration delay);
  bool reset(TimerId id, AnyTime when);

  /// Moves the next run to now + the timer's interval: its period or, for a one-shot, the delay it
  /// was added with. False for a one-shot added with a time point, until it is given an interval.
  bool refresh(TimerId id);

  /// Replaces the interval, and moves the next run to one new interval after `from`. A timer with
  /// no interval, or an endless one, has no start and counts from now. A repeating timer's
  /// interval must be above zero. A Timer with no run ahead only stores it, and gives true.
  bool set_interval(TimerId id, AnyDuration interval, From from = From::now);

  /// The time until the next run: zero if it is due, empty if there is none.
  [[nodiscard]] std::optional<Duration> remaining(TimerId id) const noexcept;

  /// For `co_await`: see Sleep. A delay counts from the co_await.
  Sleep sleep_for(AnyDuration delay, std::stop_token token = {}) {
    return {*engine_, detail::checked(delay), std::move(token), detail::Listener<>::ops};
  }
  Sleep sleep_until(AnyTime when, std::stop_token token = {}) {
    return {*engine_, detail::checked(when), std::move(token), detail::Listener<>::ops};
  }

  /// The time on one of the three clocks, as this scheduler sees it. Code that asks here can be
  /// tested on VirtualTimers.
  template <class C = Clock>
  [[nodiscard]] typename C::time_point now() const noexcept {
    return typename C::time_point(
        std::chrono::floor<typename C::duration>(read_clock(detail::kind_of<C>())));
  }

  /// The number of timers that have not ended; exact at rest.
  [[nodiscard]] std::size_t size() const noexcept;

  /// Whether adds are refused: after a stop, and in a forked child.
  [[nodiscard]] bool stopped() const noexcept;

  [[nodiscard]] Stats stats() const;

  /// Visits, once, each timer that lives throughout the call, while everything else goes on.
  /// `visit` may call the scheduler.
  void inspect(const std::function<void(const TimerInfo&)>& visit) const;

  /// The id whose raw() this is. Any other number is safe to use, but may name any timer.
  [[nodiscard]] TimerId id_from(std::uint64_t raw) const noexcept;

  /// Gives unused memory back to the system, and says about how many bytes. It takes time in
  /// proportion to that memory, and holds up no timer.
  std::size_t trim();

 protected:
  Scheduler(const Options& options, detail::TimeSource time);
  [[nodiscard]] detail::Engine* engine() const noexcept { return engine_; }

 private:
  friend class detail::SchedulerLink;
  friend class ScopedTimer;
  friend class TimerGroup;

  TimerId add(AnyDuration delay, detail::CallableSource source) {
    return detail::add_after(*engine_, detail::checked(delay).value, detail::checked(source));
  }
  TimerId add(AnyTime when, detail::CallableSource source) {
    return detail::add_simple_one_shot(*engine_, detail::checked(when),
                                       detail::Traits().with(when.clock()),
                                       detail::checked(source));
  }
  [[nodiscard]] Duration read_clock(detail::ClockKind clock) const noexcept;

  detail::Engine* engine_;
};

}  // namespace belfry
