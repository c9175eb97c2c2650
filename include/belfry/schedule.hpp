#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/detail/timer_spec.hpp>
#include <belfry/executor.hpp>
#include <belfry/policy.hpp>
#include <belfry/scoped_timer.hpp>
#include <belfry/time.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_group.hpp>
#include <belfry/timer_id.hpp>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <utility>

namespace belfry {

/// Describes timers; Scheduler::after, at, every and calendar start one. It is a value: each setter
/// returns a changed copy, setters chain in any order, and one Schedule can add any number of
/// timers, from any thread, while its scheduler lives. A setter throws std::invalid_argument for a
/// bad argument.
///
/// Each member has a second form for a temporary, which moves what the first would copy.
class [[nodiscard]] BELFRY_API Schedule {
 public:
  Schedule(const Schedule&) = default;
  [[gnu::always_inline]] Schedule(Schedule&&) = default;
  Schedule& operator=(const Schedule&) = default;
  Schedule& operator=(Schedule&&) = default;
  [[gnu::always_inline]] ~Schedule() = default;

  /// The first run, counted from the call of run(). Without after or at, it is one period away.
  Schedule after(AnyDuration delay) const& { return copy().after(delay); }
  Schedule after(AnyDuration delay) &&;

  /// The first run. If that is past it comes due at once, and later runs keep the grid of `when`.
  Schedule at(AnyTime when) const& { return copy().at(when); }
  Schedule at(AnyTime when) &&;

  /// Repeats the timer. The period must be above zero.
  Schedule every(AnyDuration period, Repeat repeat = Repeat::skip_missed) const& {
    return copy().every(period, repeat);
  }
  Schedule every(AnyDuration period, Repeat repeat = Repeat::skip_missed) &&;

  /// Ends the timer after this many runs: at least 1, and more only if it repeats.
  Schedule at_most(std::uint64_t runs) const& { return copy().at_most(runs); }
  Schedule at_most(std::uint64_t runs) &&;

  /// Of the runs that are due, those of a higher priority start first.
  Schedule priority(Priority priority) const& { return copy().priority(priority); }
  Schedule priority(Priority priority) &&;

  /// Lets a run start this much later, so that timers share a wake-up. Without slack or precise, a
  /// busy scheduler allows a timer of normal or low priority a thousandth of its delay, up to 1 ms.
  Schedule slack(AnyDuration slack) const& { return copy().slack(slack); }
  Schedule slack(AnyDuration slack) &&;

  /// Adds a random delay of up to this, drawn anew for each run and move. The grid does not drift.
  Schedule jitter(AnyDuration jitter) const& { return copy().jitter(jitter); }
  [[gnu::always_inline]] Schedule jitter(AnyDuration jitter) && {
    spec_.jitter = detail::require_not_negative(jitter, "jitter");
    spec_.traits = spec_.traits.with(detail::Trait::jitter, spec_.jitter > Duration::zero());
    return std::move(*this);
  }

  /// A hint to a TimerService: spend a short spin to start closer to the deadline.
  Schedule precise() const& { return copy().precise(); }
  Schedule precise() &&;

  /// Holds `owner` during each run. Once it has expired, the timer ends unrun at its next deadline.
  Schedule guard(std::weak_ptr<const void> owner) const& { return copy().guard(std::move(owner)); }
  [[gnu::always_inline]] Schedule guard(std::weak_ptr<const void> owner) && {
    if (!detail::has_had_an_owner(owner))
      detail::throw_invalid_argument("guard", "never had an owner");
    spec_.extras.edit().lifetime_guard = std::move(owner);
    return std::move(*this);
  }

  /// A stop request cancels the timer. If the token is stopped already, run() adds nothing and
  /// gives an empty id.
  Schedule stop_on(std::stop_token token) const& { return copy().stop_on(std::move(token)); }
  Schedule stop_on(std::stop_token token) && {
    spec_.extras.edit().token = std::move(token);
    spec_.extras.edit().listener = &detail::Listener<>::ops;
    return std::move(*this);
  }

  /// Runs the callback on `executor`, in place of where the scheduler's callbacks run.
  Schedule via(const Executor& executor) const& { return copy().via(executor); }
  [[gnu::always_inline]] Schedule via(const Executor& executor) && {
    if (executor.target_ || spec_.extras) spec_.extras.edit().executor = executor.target_;
    spec_.traits = spec_.traits.with(executor.target_ ? detail::DispatchTarget::executor
                                                      : detail::DispatchTarget::direct);
    return std::move(*this);
  }

  /// Makes the timer a member of `group`, which must be of the same scheduler.
  Schedule in(TimerGroup& group) const& { return copy().in(group); }
  [[gnu::always_inline]] Schedule in(TimerGroup& group) && {
    if (group.group_ && group.engine_ != engine_) {
      detail::throw_invalid_argument("group", "belongs to another scheduler");
    }
    spec_.extras.edit().grouped = true;
    spec_.extras.edit().group = group.group_;
    return std::move(*this);
  }

  /// Lets each delay count from a little after its call, so that adds and moves seldom read the
  /// clock: by no more than `resolution`, which must be above zero, and no more than 1 ms. The
  /// timer is never early, but keeps no order with others whose deadlines are that close.
  Schedule coarse(AnyDuration resolution) const& { return copy().coarse(resolution); }
  [[gnu::always_inline]] Schedule coarse(AnyDuration resolution) && {
    const bool accepted = detail::accept_coarse(*engine_, resolution);
    spec_.traits = spec_.traits.with(detail::Trait::coarse, accepted);
    return std::move(*this);
  }

  /// Names the timer for Scheduler::inspect and error lines. `text` must outlive the scheduler.
  Schedule label(const char* text) const& { return copy().label(text); }
  [[gnu::always_inline]] Schedule label(const char* text) && {
    if (text == nullptr) detail::throw_invalid_argument("label", "is null");
    spec_.extras.edit().label = text;
    return std::move(*this);
  }

  /// Adds a timer, with the guarantees and errors of Scheduler::run_after. `args` are stored and
  /// passed as lvalues, as std::invoke would; a Tick&, if the callback takes one, comes last.
  // NOLINTBEGIN(*-nodiscard): it is normal to add a timer and forget it
  template <class F, class... Args>
  TimerId run(F callback, Args... args) const& {
    return add(*this, detail::AtLimit::fail, callback, args...);
  }
  template <class F, class... Args>
  [[gnu::always_inline]] TimerId run(F callback, Args... args) && {
    return add(std::move(*this), detail::AtLimit::fail, callback, args...);
  }

  /// As run, but gives an empty id in place of TooManyTimers.
  template <class F, class... Args>
  TimerId try_run(F callback, Args... args) const& {
    return add(*this, detail::AtLimit::give_empty_id, callback, args...);
  }
  template <class F, class... Args>
  TimerId try_run(F callback, Args... args) && {
    return add(std::move(*this), detail::AtLimit::give_empty_id, callback, args...);
  }
  // NOLINTEND(*-nodiscard)

  /// As run, but the handle owns the timer.
  template <class F, class... Args>
  [[nodiscard]] ScopedTimer run_scoped(F callback, Args... args) const& {
    return {detail::EngineRef(*engine_), add(*this, detail::AtLimit::fail, callback, args...)};
  }
  template <class F, class... Args>
  [[nodiscard, gnu::always_inline]] ScopedTimer run_scoped(F callback, Args... args) && {
    return {detail::EngineRef(*engine_),
            add(std::move(*this), detail::AtLimit::fail, callback, args...)};
  }

  /// Makes an idle Timer, with the errors of run. A Schedule with at_most is refused.
  template <class F, class... Args>
  [[nodiscard]] Timer make_timer(F callback, Args... args) const& {
    return detail::with_source([this](auto from) { return copy().add_idle(from); }, callback,
                               args...);
  }
  template <class F, class... Args>
  [[nodiscard]] Timer make_timer(F callback, Args... args) && {
    return detail::with_source([this](auto from) { return add_idle(from); }, callback, args...);
  }

 private:
  friend class Scheduler;

  explicit Schedule(detail::Engine& engine) noexcept : engine_(&engine) {}
  Schedule(detail::Engine& engine, detail::When first) noexcept : engine_(&engine) {
    spec_.set_first(first);
  }

  [[nodiscard]] Schedule copy() const { return *this; }

  /// With the first branches, the compiler never builds the spec of `after(delay).run(f)`.
  template <class Self, class F, class... Args>
  [[gnu::always_inline]] static TimerId add(Self&& self, detail::AtLimit at_limit, F& callback,
                                            Args&... args) {
    const auto add_from = [&](detail::CallableSource unchecked) __attribute__((always_inline)) {
      const detail::CallableSource source = detail::checked(unchecked);
      const detail::TimerSpec& spec = self.spec_;
      detail::Engine& engine = *self.engine_;
      if (at_limit == detail::AtLimit::fail && spec.is_simple_one_shot()) {
        if (spec.first_is_delay && spec.traits == detail::Traits())
          return detail::add_after(engine, spec.first_value, source);
        return detail::add_simple_one_shot(engine, spec.first(), spec.traits, source);
      }
      if (spec.is_timeout() && !spec.has_scope())
        return detail::add_timeout(engine, std::forward<Self>(self).spec_, source, at_limit);
      return detail::add_from_spec(engine, std::forward<Self>(self).spec_, source, at_limit);
    };
    return detail::with_source(add_from, callback, args...);
  }
  /// It moves from the spec.
  [[nodiscard]] Timer add_idle(detail::CallableSource source);

  detail::Engine* engine_;
  detail::TimerSpec spec_;
};

}  // namespace belfry
