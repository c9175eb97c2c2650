#pragma once

#include <cstdint>

#include "slots/key.hpp"
#include "slots/traits.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// The timer thread's private note on one slot; ordering/ gives it meaning. It is allocated with
/// the slot, so filing a timer needs no memory. All zeroes means that it is filed nowhere.
struct Node {
  Instant deadline;
  union {
    Traits traits{};  // while it waits for its deadline
    TimerKey key;     // once it is due
  };
  std::uint32_t previous = 0;
  std::uint32_t next = 0;
};

}  // namespace belfry::detail
