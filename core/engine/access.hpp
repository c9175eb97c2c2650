#pragma once

#include <belfry/detail/traits.hpp>
#include <belfry/tick.hpp>
#include <belfry/timer_id.hpp>
#include <cstdint>

#include "slot/key.hpp"

namespace belfry::detail {

/// Identifies a scheduler. Unlike an address, the number is never reused within the process.
enum class Serial : std::uint64_t { none = 0 };

/// The core's way into the private parts of the public value types.
struct Access {
  static TimerId make_id(Serial scheduler, TimerKey key) noexcept {
    return {static_cast<std::uint64_t>(scheduler), static_cast<std::uint64_t>(key)};
  }
  static Serial scheduler_of(TimerId id) noexcept { return Serial{id.scheduler()}; }

  static Tick make_tick(Engine& engine, TimerId id, TimePoint deadline, std::uint64_t count,
                        std::uint64_t missed, Traits traits) noexcept {
    return {engine, id, deadline, count, missed, traits.is_periodic(), traits.has(Trait::reusable)};
  }
};

inline TimerKey key_of(TimerId id) noexcept { return TimerKey{id.raw()}; }

}  // namespace belfry::detail
