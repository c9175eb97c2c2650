#pragma once

// Jitter is part of a state's deadline, and is not stored: it follows from the timer and the
// state's version. So it changes with the deadline in one transition, and can be taken off again
// exactly.

#include <cstdint>

#include "slot/state.hpp"
#include "time/scramble.hpp"

namespace belfry::detail {

inline Duration draw_jitter(std::uint64_t seed, TimerKey key, Version version,
                            Duration most) noexcept {
  const std::uint64_t roll = scramble(scramble(seed + static_cast<std::uint64_t>(key)) +
                                      static_cast<std::uint64_t>(version));
  // The high half of the product is uniform from zero to `most`, and needs no division.
  __extension__ using Wide = unsigned __int128;
  const Wide scaled = Wide{roll} * (static_cast<std::uint64_t>(most.count()) + 1);
  return Duration{static_cast<Duration::rep>(scaled >> 64U)};
}

}  // namespace belfry::detail
