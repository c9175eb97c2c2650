#include <belfry/detail/executor_scope.hpp>
#include <belfry/schedule.hpp>
#include <memory>
#include <utility>

#include "operations/add.hpp"
#include "operations/cancel.hpp"
#include "repeat/calendar.hpp"
#include "time/log_scale.hpp"

namespace belfry {
namespace {

using detail::RepeatMode;
using detail::throw_invalid_argument;
using detail::Trait;

void refuse_with_calendar(const detail::TimerSpec& spec, const char* method) {
  if (spec.traits.repeat_mode() == RepeatMode::calendar)
    throw_invalid_argument(method, "cannot be used with a calendar");
}

RepeatMode repeat_mode_of(Repeat repeat) {
  switch (repeat) {
    case Repeat::skip_missed:
      return RepeatMode::skip_missed;
    case Repeat::catch_up:
      return RepeatMode::catch_up;
    case Repeat::fixed_delay:
      return RepeatMode::fixed_delay;
  }
  throw_invalid_argument("repeat", "is no value of belfry::Repeat");
}

std::shared_ptr<detail::LockedCalendar> own_calendar(const detail::TimerSpec& spec) {
  if (!spec.extras || !spec.extras->calendar) return nullptr;
  return std::make_shared<detail::LockedCalendar>(*spec.extras->calendar);
}

/// Calls `add()`, unless the scope of the spec's executor has ended: see executor_scope.cpp.
template <class Add>
TimerId add_in_scope(detail::Engine& engine, const detail::TimerSpec& spec, const Add& add) {
  if (!spec.has_scope()) [[likely]]
    return add();
  // The timer's run may destroy both the scheduler and the executor before the add returns.
  const detail::EngineRef reference(engine);
  const std::shared_ptr<detail::ExecutorScope> scope = spec.extras->executor->scope;
  detail::ExecutorScope::Registration& registration = scope->register_scheduler(engine);
  const TimerId id = scope->ended() ? TimerId{} : add();
  detail::ExecutorScope::register_timer(registration, id);
  if (scope->ended()) detail::cancel(engine, id);
  return id;
}

}  // namespace

Schedule Schedule::after(AnyDuration delay) && {
  refuse_with_calendar(spec_, "after");
  spec_.set_first(detail::checked(delay));
  return std::move(*this);
}

Schedule Schedule::at(AnyTime when) && {
  refuse_with_calendar(spec_, "at");
  spec_.set_first(detail::checked(when));
  return std::move(*this);
}

Schedule Schedule::every(AnyDuration period, Repeat repeat) && {
  refuse_with_calendar(spec_, "every");
  const RepeatMode repeat_mode = repeat_mode_of(repeat);
  spec_.period = detail::above_zero(period, "period");
  spec_.traits = spec_.traits.with(repeat_mode);
  if (!spec_.has_first) spec_.first_value = spec_.period;
  return std::move(*this);
}

Schedule Schedule::at_most(std::uint64_t runs) && {
  if (runs == 0) throw_invalid_argument("at_most", "needs runs of at least 1");
  spec_.extras.edit().at_most = runs;
  return std::move(*this);
}

Schedule Schedule::priority(Priority priority) && {
  if (priority < Priority::low || priority > Priority::critical) {
    throw_invalid_argument("priority", "is no value of belfry::Priority");
  }
  spec_.traits = spec_.traits.with(priority);
  return std::move(*this);
}

Schedule Schedule::slack(AnyDuration slack) && {
  const std::uint64_t step =
      detail::log_scale::step_of(detail::require_not_negative(slack, "slack"));
  spec_.traits = spec_.traits.with(Trait::own_slack).with_slack_step(step);
  return std::move(*this);
}

Schedule Schedule::precise() && {
  spec_.traits = spec_.traits.with(Trait::precise);
  return std::move(*this);
}

bool detail::accept_coarse(Engine& engine, AnyDuration resolution) {
  if (above_zero(resolution, "resolution") < finest_resolution) return false;
  if (engine.reading_lifetimes.for_coarse_delay == Cycles::none) return false;
  engine.note_coarse_use();
  return true;
}

TimerId detail::add_from_spec(Engine& engine, TimerSpec spec, CallableSource callable,
                              AtLimit at_limit) {
  if (spec.extras && spec.extras->at_most > 1 && !spec.traits.is_periodic())
    throw_invalid_argument("at_most", "is above 1, but the timer has no period");
  return add_in_scope(engine, spec,
                      [&] { return add(engine, spec, callable, at_limit, own_calendar(spec)); });
}

Timer Schedule::add_idle(detail::CallableSource source) {
  if (spec_.extras && spec_.extras->at_most != 0)
    throw_invalid_argument("at_most", "cannot be used with make_timer");
  spec_.traits = spec_.traits.with(Trait::reusable);
  std::shared_ptr<detail::LockedCalendar> calendar = own_calendar(spec_);
  Timer handle;
  handle.reference_ = detail::EngineRef(*engine_);
  handle.first_ = spec_.first();
  const bool has_two_delays = spec_.has_first && spec_.traits.has_period();
  handle.first_is_interval_ = spec_.first_is_delay && !has_two_delays;
  if (calendar)
    handle.calendar_ = std::make_unique<std::weak_ptr<detail::LockedCalendar>>(calendar);
  source = detail::checked(source);
  handle.id_ = add_in_scope(*engine_, spec_, [&] {
    return detail::add(*engine_, spec_, source, detail::AtLimit::fail, std::move(calendar));
  });
  return handle;
}

}  // namespace belfry
