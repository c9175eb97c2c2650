#pragma once

#include "slots/key.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// A claim on one run: it starts only if that timer is still Ready(deadline). It holds no
/// reference, so a stale one costs nothing but its place in a queue.
struct DueRun {
  TimerKey key;
  Instant deadline;
};

}  // namespace belfry::detail
