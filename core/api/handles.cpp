#include <belfry/scheduler.hpp>
#include <belfry/scoped_timer.hpp>
#include <belfry/tick.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_group.hpp>
#include <stdexcept>
#include <utility>

#include "operations/by_calendar.hpp"
#include "operations/cancel.hpp"
#include "operations/group.hpp"
#include "operations/inspect.hpp"
#include "operations/move.hpp"

namespace belfry {

using detail::key_of;

// ---- Timer ----
//
// A run may destroy the handle as soon as it is armed, so each call passes copies of its members.

Timer::Timer() noexcept = default;

Timer::Timer(Timer&& other) noexcept
    : reference_(std::move(other.reference_)),
      id_(std::exchange(other.id_, {})),
      first_(other.first_),
      first_is_interval_(other.first_is_interval_),
      calendar_(std::move(other.calendar_)) {}

// The old timer ends last, since its callable may own either handle.
Timer& Timer::operator=(Timer&& other) noexcept {
  Timer old(std::move(other));
  std::swap(reference_, old.reference_);
  std::swap(id_, old.id_);
  std::swap(first_, old.first_);
  std::swap(first_is_interval_, old.first_is_interval_);
  std::swap(calendar_, old.calendar_);
  return *this;
}

Timer::~Timer() {
  if (id_) detail::cancel_and_wait(*reference_, id_);
}

bool Timer::arm() {
  if (!id_) return false;
  if (first_is_interval_) return detail::arm_after_interval(*reference_, key_of(id_));
  if (first_.is_delay) return detail::arm_after(*reference_, key_of(id_), first_.value);
  if (!calendar_) return detail::arm_as_scheduled(*reference_, key_of(id_), first_);
  return detail::arm_by_calendar(*reference_, key_of(id_), calendar_->lock());
}

bool Timer::arm(AnyDuration delay) {
  const Duration length = detail::checked(delay).value;
  return id_ && detail::arm_after(*reference_, key_of(id_), length);
}

bool Timer::arm(AnyTime when) {
  const detail::When time = detail::checked(when);
  return id_ && detail::arm_at(*reference_, key_of(id_), time);
}

bool Timer::arm_within(AnyDuration delay) {
  const Duration longest = detail::checked(delay).value;
  return id_ && detail::arm_within(*reference_, key_of(id_), longest);
}

CancelResult Timer::disarm() noexcept {
  return id_ ? detail::disarm(*reference_, key_of(id_)) : CancelResult::gone;
}

CancelResult Timer::disarm_and_wait() noexcept {
  return id_ ? detail::disarm_and_wait(*reference_, key_of(id_)) : CancelResult::gone;
}

std::optional<Duration> Timer::remaining() const noexcept {
  return id_ ? detail::remaining(*reference_, id_) : std::nullopt;
}

// ---- ScopedTimer ----

ScopedTimer::ScopedTimer(Scheduler& scheduler, TimerId id) noexcept
    : reference_(*scheduler.engine()), id_(id) {}

void ScopedTimer::end() noexcept { detail::cancel_and_wait(*reference_, id_); }

CancelResult ScopedTimer::cancel() noexcept {
  return reference_ ? detail::cancel(*reference_, id_) : CancelResult::gone;
}

TimerId ScopedTimer::release() noexcept {
  reference_ = {};
  return std::exchange(id_, {});
}

// ---- TimerGroup ----

namespace {

using Wait = detail::Group::Wait;

// A member's destructor may destroy the handle, so this has its own shared_ptr.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::size_t close_group(std::shared_ptr<detail::Group> group, Wait wait) noexcept {
  return group ? group->close(wait) : 0;
}

}  // namespace

TimerGroup::TimerGroup(Scheduler& scheduler)
    : engine_(scheduler.engine()), group_(std::make_shared<detail::Group>(*engine_)) {}

// The old group ends last, since a member's callable may own either handle.
TimerGroup& TimerGroup::operator=(TimerGroup&& other) noexcept {
  TimerGroup old(std::move(other));
  std::swap(engine_, old.engine_);
  std::swap(group_, old.group_);
  return *this;
}

TimerGroup::~TimerGroup() { close_and_wait(); }

std::size_t TimerGroup::close() noexcept { return close_group(group_, Wait::no); }

std::size_t TimerGroup::close_and_wait() noexcept { return close_group(group_, Wait::yes); }

std::size_t TimerGroup::size() const noexcept { return group_ ? group_->size() : 0; }

// ---- Tick ----

bool Tick::again(AnyDuration delay) { return again_at(detail::checked(delay)); }

bool Tick::again(AnyTime when) { return again_at(detail::checked(when)); }

bool Tick::again_at(const detail::When& when) {
  if (reusable_) return detail::arm_from_run(*engine_, detail::key_of(id_), when);
  if (!is_periodic_) throw std::logic_error("belfry: Tick::again needs a timer with a period");
  return detail::reset(*engine_, id_, when);
}

void Tick::stop() noexcept {
  if (reusable_) {
    detail::disarm_from_run(*engine_, detail::key_of(id_));
  } else {
    detail::make_run_last(*engine_, detail::key_of(id_));
  }
}

}  // namespace belfry
