#pragma once

#include <cstddef>

#include "engine/engine.hpp"

namespace belfry::detail {

/// Scheduler::trim.
std::size_t trim(Engine& engine) noexcept;

/// The same, but for the calling thread's own cache.
std::size_t trim_storage(Engine& engine) noexcept;

}  // namespace belfry::detail
