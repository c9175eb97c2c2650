#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/detail/plan.hpp>
#include <belfry/executor.hpp>
#include <belfry/policy.hpp>
#include <belfry/scoped_timer.hpp>
#include <belfry/time.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_group.hpp>
#include <belfry/timer_id.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

namespace belfry {

/// Describes timers; Scheduler::after, at, every and calendar start one. It is a value: each setter
/// returns a changed copy, setters chain in any order, and one Schedule can add any number of
/// timers, from any thread, while its scheduler lives. A setter throws std::invalid_argument for a
/// bad argument.
class [[nodiscard]] BELFRY_API Schedule {
 public:
  /// The first run, counted from the call of run(). Without after or at, it is one period away.
  Schedule after(AnyDuration delay) const;
  /// The first run. If that is past it comes due at once, and later runs keep the grid of `when`.
  Schedule at(AnyTime when) const;
  /// Repeats the timer. The period must be above zero.
  Schedule every(AnyDuration period, Repeat repeat = Repeat::skip_missed) const;
  /// Ends the timer after this many runs: at least 1, and more only if it repeats.
  Schedule at_most(std::uint64_t runs) const;
  Schedule priority(Priority priority) const;
  /// Lets a run start this much later, so that timers share a wake-up.
  Schedule slack(AnyDuration slack) const;
  /// Adds a random delay of up to this, drawn anew for each run and move. The grid does not drift.
  Schedule jitter(AnyDuration jitter) const;
  /// A hint to a TimerService: spend a short spin to start closer to the deadline.
  Schedule precise() const;
  /// Holds `owner` during each run. Once it has expired, the timer ends unrun at its next deadline.
  Schedule guard(std::weak_ptr<const void> owner) const;
  /// A stop request cancels the timer. If the token is stopped already, run() adds nothing and
  /// gives an empty id.
  Schedule stop_on(std::stop_token token) const {
    return with_token(std::move(token), detail::listen<>);
  }
  /// Runs the callback on `executor`, in place of where the scheduler's callbacks run.
  Schedule via(Executor executor) const;
  /// Makes the timer a member of `group`, which must be of the same scheduler.
  Schedule in(TimerGroup& group) const;
  /// A hint for delays on the steady clock: one may count from up to `resolution` after the call,
  /// which then need not read the clock. The timer is never early, but keeps no order with others
  /// within the resolution. That must be above zero.
  Schedule coarse(AnyDuration resolution) const;
  /// Names the timer for Scheduler::inspect and error lines. `text` must outlive the scheduler.
  Schedule label(const char* text) const;

  /// Adds a timer, with the guarantees and errors of Scheduler::run_after. `args` are stored and
  /// passed as lvalues, as std::invoke would; a Tick&, if the callback takes one, comes last.
  template <class F, class... Args>
  TimerId run(F callback, Args... args) const {  // NOLINT(*-nodiscard): fire and forget is normal
    return add(detail::AtLimit::fail, callback, args...);
  }

  /// As run, but gives an empty id in place of TooManyTimers.
  template <class F, class... Args>
  TimerId try_run(F callback, Args... args) const {  // NOLINT(*-nodiscard): as for run
    return add(detail::AtLimit::give_empty_id, callback, args...);
  }

  /// As run, but the handle owns the timer.
  template <class F, class... Args>
  [[nodiscard]] ScopedTimer run_scoped(F callback, Args... args) const {
    const auto add_owned = [this](detail::CallableSource source) {
      ScopedTimer handle;
      handle.id_ = add_source(source, detail::AtLimit::fail, &handle.share_);
      return handle;
    };
    return detail::with_source(add_owned, callback, args...);
  }

  /// Makes an idle Timer, with the errors of run. A Schedule with at_most or a calendar is refused.
  template <class F, class... Args>
  [[nodiscard]] Timer make_timer(F callback, Args... args) const {
    return detail::with_source([this](auto source) { return add_idle(source); }, callback, args...);
  }

 private:
  friend class Scheduler;

  Schedule(detail::Engine& engine, std::optional<detail::When> first) noexcept
      : engine_(&engine), plan_(first) {}

  Schedule with_token(std::stop_token token, detail::Listen listen) const;

  template <class F, class... Args>
  TimerId add(detail::AtLimit at_limit, F& callback, Args&... args) const {
    return detail::with_source(
        [&](detail::CallableSource source) { return add_source(source, at_limit, nullptr); },
        callback, args...);
  }
  /// The first branch lets the compiler leave out the plan of `after(delay).run(f)` altogether.
  [[nodiscard, gnu::always_inline]] TimerId add_source(detail::CallableSource source,
                                                       detail::AtLimit at_limit,
                                                       detail::Share* share) const {
    if (at_limit == detail::AtLimit::fail && plan_.is_only_a_delay()) {
      return add_after(*engine_, plan_.first->value, source, share);
    }
    return add_planned(source, at_limit, share);
  }
  [[nodiscard]] static TimerId add_after(detail::Engine& engine, Duration delay,
                                         detail::CallableSource source, detail::Share* share);
  [[nodiscard]] TimerId add_planned(detail::CallableSource source, detail::AtLimit at_limit,
                                    detail::Share* share) const;
  [[nodiscard]] Timer add_idle(detail::CallableSource source) const;

  detail::Engine* engine_;
  detail::Plan plan_;
};

}  // namespace belfry
