#pragma once

#include <cstdint>

#include "memory/segments.hpp"

namespace belfry::detail {

/// The number of a slot, and of each kind of block beside one.
enum class SlotIndex : std::uint32_t { none = 0 };
enum class BlockIndex : std::uint32_t { none = 0 };
enum class RareIndex : std::uint32_t { none = 0 };

/// Counts the timers that a slot has held. A slot whose count wraps around to zero is never used
/// again, so no key repeats.
enum class Generation : std::uint64_t {};

/// Names one timer within a scheduler: a generation and a slot, in one word.
enum class TimerKey : std::uint64_t { none = 0 };
inline constexpr unsigned generation_shift = 32;

/// Names a thread within the process.
enum class ThreadId : std::uint32_t { none = 0 };

constexpr SlotIndex index_of(TimerKey key) noexcept {
  return SlotIndex{static_cast<std::uint32_t>(key) & ((1U << index_bits) - 1)};
}

}  // namespace belfry::detail
