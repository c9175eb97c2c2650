#pragma once

#include <cstdint>

namespace belfry::detail {

/// A slot's number in its table.
enum class SlotIndex : std::uint32_t { none = 0 };
/// A side block's.
enum class BlockIndex : std::uint32_t { none = 0 };
inline constexpr unsigned index_bits = 28;

/// Counts the timers that a slot has held. A slot is retired after its last one, so no key repeats.
enum class Generation : std::uint64_t { last = (std::uint64_t{1} << (64 - index_bits)) - 1 };

/// Names one timer within a scheduler: a generation and a slot, in one word.
enum class TimerKey : std::uint64_t { none = 0 };

/// Names a thread within the process.
enum class ThreadId : std::uint32_t { none = 0 };

constexpr TimerKey make_key(SlotIndex index, Generation generation) noexcept {
  return TimerKey{static_cast<std::uint64_t>(generation) << index_bits |
                  static_cast<std::uint32_t>(index)};
}

constexpr SlotIndex index_of(TimerKey key) noexcept {
  return SlotIndex{static_cast<std::uint32_t>(key) & ((1U << index_bits) - 1)};
}

constexpr Generation generation_of(TimerKey key) noexcept {
  return Generation{static_cast<std::uint64_t>(key) >> index_bits};
}

}  // namespace belfry::detail
