#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/timer_spec.hpp>
#include <memory>

#include "engine/engine.hpp"

namespace belfry::detail {

/// Adds any timer, and moves from `spec`. The specialised forms are in
/// belfry/detail/timer_spec.hpp. `calendar` is the timer's own copy of the spec's calendar, if
/// there is one.
TimerId add(Engine& engine, TimerSpec& spec, CallableSource callable, AtLimit at_limit,
            std::shared_ptr<LockedCalendar> calendar = nullptr);

}  // namespace belfry::detail
