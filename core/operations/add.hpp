#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/timer_spec.hpp>
#include <memory>

#include "engine/engine.hpp"

namespace belfry::detail {

/// Adds any timer; belfry/detail/timer_spec.hpp has the specialised forms. It moves from the plan.
/// `calendar` is the timer's own copy of the plan's, if that has one.
TimerId add(Engine& engine, TimerSpec& spec, CallableSource callable, AtLimit at_limit,
            std::shared_ptr<TimersCalendar> calendar = nullptr);

}  // namespace belfry::detail
