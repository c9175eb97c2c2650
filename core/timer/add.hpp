#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/plan.hpp>
#include <memory>

#include "engine/engine.hpp"

namespace belfry::detail {

// These two, add_after and add_brief are all the same add, specialised for what the caller knows.

/// It moves from the plan, which must outlast the call whatever the timer's run does.
TimerId add(Engine& engine, Plan& plan, CallableSource callable, AtLimit at_limit);

/// The same with the timer's own copy of the plan's calendar, if there is one.
TimerId add(Engine& engine, Plan& plan, CallableSource callable, AtLimit at_limit,
            std::shared_ptr<TimersCalendar> calendar);

}  // namespace belfry::detail
