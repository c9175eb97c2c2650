#include <belfry/detail/executor_scope.hpp>
#include <belfry/schedule.hpp>
#include <memory>
#include <utility>

#include "schedule/calendar.hpp"
#include "time/log_scale.hpp"
#include "timer/add.hpp"
#include "timer/cancel.hpp"

namespace belfry {
namespace {

using detail::refuse_argument;
using detail::Rhythm;
using detail::Trait;

void refuse_with_calendar(const detail::Plan& plan, const char* call) {
  if (plan.traits.rhythm() == Rhythm::calendar)
    refuse_argument(call, "cannot be used with a calendar");
}

Rhythm rhythm_of(Repeat repeat) {
  switch (repeat) {
    case Repeat::skip_missed:
      return Rhythm::skip_missed;
    case Repeat::catch_up:
      return Rhythm::catch_up;
    case Repeat::fixed_delay:
      return Rhythm::fixed_delay;
  }
  refuse_argument("repeat", "is no value of belfry::Repeat");
}

std::shared_ptr<detail::TimersCalendar> own_calendar(const detail::Plan& plan) {
  if (!plan.extras || !plan.extras->calendar) return nullptr;
  return std::make_shared<detail::TimersCalendar>(*plan.extras->calendar);
}

/// Calls `add()`, unless the scope of the plan's executor has ended: see executor_scope.cpp.
template <class Add>
TimerId add_in_scope(detail::Engine& engine, const detail::Plan& plan, const Add& add) {
  if (!plan.has_scope()) [[likely]]
    return add();
  // The timer's run may destroy both the scheduler and the executor before the add returns.
  const detail::Hold hold(engine);
  const std::shared_ptr<detail::ExecutorScope> scope = plan.extras->executor->scope;
  detail::ExecutorScope::Registration& registration = scope->register_scheduler(engine);
  const TimerId id = scope->ended() ? TimerId{} : add();
  detail::ExecutorScope::register_timer(registration, id);
  if (scope->ended()) detail::cancel(engine, id);
  return id;
}

}  // namespace

Schedule Schedule::after(AnyDuration delay) && {
  refuse_with_calendar(plan_, "after");
  plan_.set_first(detail::checked(delay));
  return std::move(*this);
}

Schedule Schedule::at(AnyTime when) && {
  refuse_with_calendar(plan_, "at");
  plan_.set_first(detail::checked(when));
  return std::move(*this);
}

Schedule Schedule::every(AnyDuration period, Repeat repeat) && {
  refuse_with_calendar(plan_, "every");
  const Rhythm rhythm = rhythm_of(repeat);
  plan_.period = detail::above_zero(period, "period");
  plan_.traits = plan_.traits.with(rhythm);
  if (!plan_.has_first) plan_.first_value = plan_.period;
  return std::move(*this);
}

Schedule Schedule::at_most(std::uint64_t runs) && {
  if (runs == 0) refuse_argument("at_most", "needs runs of at least 1");
  plan_.extras.edit().at_most = runs;
  return std::move(*this);
}

Schedule Schedule::priority(Priority priority) && {
  if (priority < Priority::low || priority > Priority::critical) {
    refuse_argument("priority", "is no value of belfry::Priority");
  }
  plan_.traits = plan_.traits.with(priority);
  return std::move(*this);
}

Schedule Schedule::slack(AnyDuration slack) && {
  const std::uint64_t step = detail::log_scale::step_of(detail::not_negative(slack, "slack"));
  plan_.traits = plan_.traits.with(Trait::own_slack).with_slack_step(step);
  return std::move(*this);
}

Schedule Schedule::precise() && {
  plan_.traits = plan_.traits.with(Trait::precise);
  return std::move(*this);
}

bool detail::accept_coarse(Engine& engine, AnyDuration resolution) {
  if (above_zero(resolution, "resolution") < finest_resolution) return false;
  if (engine.reading_lifetimes.for_coarse_delay == Cycles::none) return false;
  engine.note_coarse_use();
  return true;
}

TimerId detail::add_planned(Engine& engine, Plan plan, CallableSource callable, AtLimit at_limit) {
  if (plan.extras && plan.extras->at_most > 1 && !plan.traits.repeats())
    refuse_argument("at_most", "is above 1, but the timer has no period");
  return add_in_scope(engine, plan,
                      [&] { return add(engine, plan, callable, at_limit, own_calendar(plan)); });
}

Timer Schedule::add_idle(detail::CallableSource source) {
  if (plan_.extras && plan_.extras->at_most != 0)
    refuse_argument("at_most", "cannot be used with make_timer");
  plan_.traits = plan_.traits.with(Trait::reusable);
  std::shared_ptr<detail::TimersCalendar> calendar = own_calendar(plan_);
  Timer handle;
  handle.hold_ = detail::Hold(*engine_);
  handle.first_ = plan_.first();
  const bool has_two_delays = plan_.has_first && plan_.traits.has_period();
  handle.first_is_interval_ = plan_.first_is_delay && !has_two_delays;
  if (calendar)
    handle.calendar_ = std::make_unique<std::weak_ptr<detail::TimersCalendar>>(calendar);
  source = detail::checked(source);
  handle.id_ = add_in_scope(*engine_, plan_, [&] {
    return detail::add(*engine_, plan_, source, detail::AtLimit::fail, std::move(calendar));
  });
  return handle;
}

}  // namespace belfry
