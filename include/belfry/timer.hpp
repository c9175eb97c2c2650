#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/detail/share.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <optional>
#include <utility>

namespace belfry {

/// Owns a timer that is made idle, by make_timer, and can be armed any number of times. After a run
/// it is idle again; with a period it repeats until it is disarmed. The callable stays until the
/// timer ends: with this handle, or by Scheduler::cancel, a stop, its token, guard or group.
///
/// It may outlive its scheduler, and its own callback may destroy it. Any threads may call its
/// members at once, apart from moving, assigning and destroying. Arming and disarming are
/// lock-free.
class BELFRY_API Timer {
 public:
  /// Empty: arm is false, and disarm gives `gone`.
  Timer() noexcept = default;
  Timer(Timer&& other) noexcept
      : share_(std::move(other.share_)),
        id_(std::exchange(other.id_, {})),
        first_(other.first_),
        resolution_(other.resolution_) {}
  /// Ends the timer held so far, as the destructor does.
  Timer& operator=(Timer&& other) noexcept;
  /// Scheduler::cancel_and_wait, so do not hold a lock that the callback takes.
  ~Timer();

  /// Sets the next run: where the Schedule would put a first run, after `delay`, or at `when`. That
  /// replaces any run that is ahead, due or not; during a run it sets the one after. The run sees
  /// what this thread did before. The interval stays. False only once the timer has ended.
  bool arm();
  bool arm(AnyDuration delay);
  bool arm(AnyTime when);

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

  detail::Share share_;
  TimerId id_;  // its slot is pinned for as long as this is set
  detail::When first_;
  Duration resolution_{};
};

}  // namespace belfry
