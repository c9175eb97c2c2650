#pragma once

// What callers can see of timers. None of it costs an add or a cancel anything: it reads the slots.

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
