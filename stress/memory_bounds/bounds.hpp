#pragma once

#include <belfry/scheduler.hpp>
#include <cstdint>

namespace stress {

/// The full count, or the percentage of it that BELFRY_BOUNDS_PERCENT gives.
std::uint64_t scaled(std::uint64_t full);

/// An empty id is passed over.
void cancel_pending(belfry::Scheduler& timers, belfry::TimerId id);

// churn.cpp
void sixteen_threads();
void short_lived_cancellers();
void stuck_workers();
void ten_million_pending();

// leftovers.cpp
void trim_after_a_spike();
void repeat_after_a_spike();
void threads_on_many_loops();

}  // namespace stress
