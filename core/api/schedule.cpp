#include <belfry/schedule.hpp>
#include <utility>

#include "api/callback.hpp"
#include "engine/add.hpp"
#include "engine/group.hpp"
#include "time/arguments.hpp"

namespace belfry {
namespace {

using detail::refuse_argument;

bool has_calendar(const detail::Plan& plan) noexcept { return plan.extras.calendar != nullptr; }

void refuse_with_calendar(const detail::Plan& plan, const char* call) {
  if (has_calendar(plan)) refuse_argument(call, "cannot be used with a calendar");
}

void check_at_most(const detail::Plan& plan) {
  if (plan.extras.at_most > 1 && plan.extras.period == Duration::zero() && !has_calendar(plan)) {
    refuse_argument("at_most", "is above 1, but the timer has no period");
  }
}

}  // namespace

Schedule Schedule::after(AnyDuration delay) const {
  refuse_with_calendar(plan_, "after");
  Schedule copy = *this;
  copy.plan_.first = detail::checked(delay);
  return copy;
}

Schedule Schedule::at(AnyTime when) const {
  refuse_with_calendar(plan_, "at");
  Schedule copy = *this;
  copy.plan_.first = detail::checked(when);
  return copy;
}

Schedule Schedule::every(AnyDuration period, Repeat repeat) const {
  refuse_with_calendar(plan_, "every");
  if (repeat < Repeat::skip_missed || repeat > Repeat::fixed_delay) {
    refuse_argument("repeat", "is no value of belfry::Repeat");
  }
  Schedule copy = *this;
  copy.plan_.with_extras().period = detail::above_zero(period, "period");
  copy.plan_.with_extras().repeat = repeat;
  return copy;
}

Schedule Schedule::at_most(std::uint64_t runs) const {
  if (runs == 0) refuse_argument("at_most", "needs runs of at least 1");
  Schedule copy = *this;
  copy.plan_.with_extras().at_most = runs;
  return copy;
}

Schedule Schedule::priority(Priority priority) const {
  if (priority < Priority::low || priority > Priority::critical) {
    refuse_argument("priority", "is no value of belfry::Priority");
  }
  Schedule copy = *this;
  copy.plan_.priority = priority;
  return copy;
}

Schedule Schedule::slack(AnyDuration slack) const {
  Schedule copy = *this;
  copy.plan_.slack = detail::not_negative(slack, "slack");
  return copy;
}

Schedule Schedule::jitter(AnyDuration jitter) const {
  Schedule copy = *this;
  const Duration most = detail::not_negative(jitter, "jitter");
  if (most > Duration::zero() || plan_.has_extras) copy.plan_.with_extras().jitter = most;
  return copy;
}

Schedule Schedule::precise() const {
  Schedule copy = *this;
  copy.plan_.precise = true;
  return copy;
}

Schedule Schedule::guard(std::weak_ptr<const void> owner) const {
  const std::weak_ptr<const void> nobody;
  if (!owner.owner_before(nobody) && !nobody.owner_before(owner)) {
    refuse_argument("guard", "never had an owner");
  }
  Schedule copy = *this;
  copy.plan_.with_extras().guarded = true;
  copy.plan_.with_extras().guard = std::move(owner);
  return copy;
}

Schedule Schedule::with_token(std::stop_token token, detail::Listen listen) const {
  Schedule copy = *this;
  copy.plan_.with_extras().token = std::move(token);
  copy.plan_.with_extras().listen = listen;
  return copy;
}

Schedule Schedule::via(Executor executor) const {
  Schedule copy = *this;
  copy.plan_.with_extras().routed = true;
  copy.plan_.with_extras().executor = executor;
  return copy;
}

Schedule Schedule::in(TimerGroup& group) const {
  if (group.group_ && group.group_->scheduler() != engine_->serial) {
    refuse_argument("group", "belongs to another scheduler");
  }
  Schedule copy = *this;
  copy.plan_.with_extras().grouped = true;
  copy.plan_.with_extras().group = group.group_;
  return copy;
}

Schedule Schedule::coarse(AnyDuration resolution) const {
  Schedule copy = *this;
  copy.plan_.resolution = detail::above_zero(resolution, "resolution");
  return copy;
}

Schedule Schedule::label(const char* text) const {
  if (text == nullptr) refuse_argument("label", "is null");
  Schedule copy = *this;
  copy.plan_.with_extras().label = text;
  return copy;
}

TimerId Schedule::add_after(detail::Engine& engine, Duration delay, detail::CallableSource source,
                            detail::Share* share) {
  return detail::add(engine, delay, detail::checked(source), share);
}

TimerId Schedule::add_planned(detail::CallableSource source, detail::AtLimit at_limit,
                              detail::Share* share) const {
  check_at_most(plan_);
  return detail::add(*engine_, plan_, detail::checked(source),
                     {.share = share, .at_limit = at_limit});
}

Timer Schedule::add_idle(detail::CallableSource source) const {
  refuse_with_calendar(plan_, "make_timer");
  detail::Plan plan = plan_;
  if (plan.with_extras().at_most != 0) refuse_argument("at_most", "cannot be used with make_timer");
  Timer handle;
  handle.first_ = plan.first.value_or(detail::When{plan.with_extras().period});
  handle.resolution_ = plan.resolution;
  handle.id_ =
      detail::add(*engine_, plan, detail::checked(source), {.share = &handle.share_, .idle = true});
  return handle;
}

}  // namespace belfry
