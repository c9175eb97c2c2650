#pragma once

#include <belfry/detail/when.hpp>
#include <belfry/policy.hpp>
#include <memory>

#include "engine/call.hpp"
#include "timer/snapshot.hpp"

namespace belfry::detail {

bool reset(Engine& engine, TimerId id, When when) noexcept;
bool refresh(Engine& engine, TimerId id) noexcept;
bool set_interval(Engine& engine, TimerId id, Duration interval, From from);

bool arm_after(Engine& engine, TimerKey key, Duration delay) noexcept;
bool arm_at(Engine& engine, TimerKey key, When when) noexcept;
inline bool arm(Engine& engine, TimerKey key, const When& when) noexcept {
  if (when.is_delay) [[likely]]
    return arm_after(engine, key, when.value);
  return arm_at(engine, key, when);
}
/// Timer::arm with no argument, if the Schedule's `first` run is at a time point.
bool arm_as_scheduled(Engine& engine, TimerKey key, When first) noexcept;
/// The calendar is null once the timer has ended.
bool arm_by_calendar(Engine& engine, TimerKey key, const std::shared_ptr<TimersCalendar>& calendar);
bool arm_within(Engine& engine, TimerKey key, Duration delay) noexcept;
/// Tick::again on a Timer.
bool arm_unless_disarmed(Engine& engine, TimerKey key, When when) noexcept;

/// One attempt at a move from the snapshot's state to `next`. `now` is a recent reading of the
/// timer's clock. It makes a Call of its own if it needs one.
bool try_move(Snapshot& timer, State next, Instant now) noexcept;

}  // namespace belfry::detail
