#pragma once

// What operators see. None of it costs an add or a cancel anything: it reads the slots.

#include <belfry/stats.hpp>
#include <belfry/timer_info.hpp>
#include <functional>

#include "engine/engine.hpp"

namespace belfry::detail {

Stats stats(Engine& engine) noexcept;
void inspect(Engine& engine, const std::function<void(const TimerInfo&)>& visit);

}  // namespace belfry::detail
