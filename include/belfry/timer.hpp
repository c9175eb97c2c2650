#pragma once

#include <belfry/detail/engine_ref.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <memory>
#include <optional>

namespace belfry {

namespace detail {
class LockedCalendar;
}

/// Owns a timer that is made idle, by make_timer, and can be armed any number of times. After a run
/// it is idle again; with a period it repeats until it is disarmed. The callable stays until the
/// timer ends: with this handle, or by Scheduler::cancel, a stop, its token, guard or group.
///
/// It may outlive its scheduler, and its own callback may destroy it. Any threads may call its
/// members at once, apart from moving, assigning and destroying. Arming and disarming are
/// lock-free, except for arm() with a calendar.
class BELFRY_API Timer {
 public:
  /// Empty: arm is false, and disarm gives `gone`.
  Timer() noexcept;
  Timer(Timer&& other) noexcept;
  /// Ends the timer held so far, as the destructor does.
  Timer& operator=(Timer&& other) noexcept;
  /// Scheduler::cancel_and_wait, so do not hold a lock that the callback takes.
  ~Timer();

  /// Sets the next run: where the Schedule would put a first run, after `delay`, or at `when`. That
  /// replaces any run that is ahead, due or not; during a run it sets the one after. The run sees
  /// what this thread did before. The interval stays. False only once the timer has ended.
  ///
  /// arm() waits for the interval as it is now, unless the Schedule has `at`, or both `after` and
  /// `every`. Once a timer with `at` and `every` has run, it takes the first point of its grid
  /// after the present. With a calendar it keeps a run whose time has come. Otherwise it calls
  /// `next(now)`, and leaves the timer idle if that gives nothing. It throws if `next` throws, or
  /// gives a time that is not later.
  ///
  /// With no period and no calendar, the timer waits for `when` on that time's own clock.
  bool arm();
  bool arm(AnyDuration delay);
  bool arm(AnyTime when);

  /// Makes sure that a run is due within `delay`, plus any jitter. It is arm(delay), except that a
  /// run ahead that is due sooner stays where it is. Either way, the next run to start sees what
  /// this thread did before. A run in progress cannot put that off, or take it away, by its Tick.
  bool arm_within(AnyDuration delay);

  /// Takes away the run that is ahead. `cancelled` if there was one and none is in progress,
  /// `running` if one is in progress, and `gone` if the timer was idle or has ended.
  CancelResult disarm() noexcept;

  /// As disarm, but also waits for the run or the submit that was in progress, by the rules of
  /// Scheduler::cancel_and_wait, and not for one that a later arm starts.
  CancelResult disarm_and_wait() noexcept;

  /// The time until the next run: zero if it is due, empty if none is ahead.
  [[nodiscard]] std::optional<Duration> remaining() const noexcept;

  /// The same for life. Moves by this id move a run that is ahead, and never arm.
  [[nodiscard]] TimerId id() const noexcept { return id_; }

 private:
  friend class Schedule;

  detail::EngineRef reference_;
  TimerId id_;
  [[no_unique_address]] detail::When first_;  // so that the next member lies in its padding
  bool first_is_interval_ = false;
  std::unique_ptr<std::weak_ptr<detail::LockedCalendar>> calendar_;  // one word, as few have one
};

}  // namespace belfry
