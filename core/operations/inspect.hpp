#pragma once

// These functions show timers to callers. They read the slots, so an add or a cancel pays nothing
// for them.

#include <belfry/stats.hpp>
#include <belfry/timer_info.hpp>
#include <functional>
#include <optional>

#include "engine/engine.hpp"

namespace belfry::detail {

std::optional<Duration> remaining(Engine& engine, TimerId id) noexcept;
Stats stats(Engine& engine) noexcept;
void inspect(Engine& engine, const std::function<void(const TimerInfo&)>& visit);

}  // namespace belfry::detail
