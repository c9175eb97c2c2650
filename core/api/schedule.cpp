#include <belfry/schedule.hpp>
#include <utility>

#include "engine/arguments.hpp"
#include "engine/engine.hpp"

namespace belfry {

Schedule Schedule::after(AnyDuration delay) const {
  Schedule copy = *this;
  copy.plan_.first = detail::checked(delay);
  return copy;
}

Schedule Schedule::at(AnyTime when) const {
  Schedule copy = *this;
  copy.plan_.first = detail::checked(when);
  return copy;
}

Schedule Schedule::every(AnyDuration period, Repeat repeat) const {
  if (repeat < Repeat::skip_missed || repeat > Repeat::fixed_delay) {
    detail::refuse_argument("repeat", "is no value of belfry::Repeat");
  }
  Schedule copy = *this;
  copy.plan_.period = detail::above_zero(period, "period");
  copy.plan_.repeat = repeat;
  return copy;
}

Schedule Schedule::at_most(std::uint64_t runs) const {
  if (runs == 0) detail::refuse_argument("at_most", "needs runs of at least 1");
  Schedule copy = *this;
  copy.plan_.at_most = runs;
  return copy;
}

Schedule Schedule::priority(Priority priority) const {
  if (priority < Priority::low || priority > Priority::critical) {
    detail::refuse_argument("priority", "is no value of belfry::Priority");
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
  copy.plan_.jitter = detail::not_negative(jitter, "jitter");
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
    detail::refuse_argument("guard", "never had an owner");
  }
  Schedule copy = *this;
  copy.plan_.guarded = true;
  copy.plan_.guard = std::move(owner);
  return copy;
}

Schedule Schedule::stop_on(std::stop_token token) const {
  Schedule copy = *this;
  copy.plan_.token = std::move(token);
  return copy;
}

TimerId Schedule::add_source(detail::CallableSource source, detail::AtLimit at_limit) const {
  if (plan_.at_most > 1 && plan_.period == Duration::zero()) {
    detail::refuse_argument("at_most", "is above 1, but the timer has no period");
  }
  return engine_->add(plan_, detail::checked(source), at_limit);
}

ScopedTimer Schedule::empty_handle() const noexcept {
  ScopedTimer handle;
  handle.engine_ = engine_->weak_from_this();
  return handle;
}

}  // namespace belfry
