#pragma once

// Jitter is part of a state's deadline, and is not stored: it follows from the timer and the
// state's version. So it changes with the deadline in one step, and can be taken off again exactly.

#include <cstdint>

#include "engine/pinned.hpp"
#include "slots/scramble.hpp"

namespace belfry::detail {

inline Duration draw_jitter(std::uint64_t seed, TimerKey key, Version version,
                            Duration most) noexcept {
  if (most == Duration::zero()) [[likely]]
    return most;
  const std::uint64_t roll = scramble(scramble(seed + static_cast<std::uint64_t>(key)) +
                                      static_cast<std::uint64_t>(version));
  return Duration{roll % (static_cast<std::uint64_t>(most.count()) + 1)};
}

inline Duration jitter_of(const TimerRef& timer, Version version) noexcept {
  if (!timer.traits.has(Flag::jitter)) return Duration::zero();
  return draw_jitter(timer.engine.seed, timer.key, version, timer.extras()->max_jitter());
}

/// The deadline for the state that follows `seen`.
inline Instant with_jitter(const TimerRef& timer, State seen, Instant deadline) noexcept {
  if (!timer.traits.has(Flag::jitter)) [[likely]]
    return deadline;
  return plus(deadline, jitter_of(timer, seen.next_version()));
}

inline Instant without_jitter(const TimerRef& timer, State seen) noexcept {
  return seen.deadline() >= never ? seen.deadline()
                                  : seen.deadline() - jitter_of(timer, seen.version());
}

}  // namespace belfry::detail
