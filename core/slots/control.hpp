#pragma once

#include <belfry/policy.hpp>
#include <cstdint>

#include "slots/key.hpp"

namespace belfry::detail {

/// A slot's control word at one moment. slot.hpp says what its fields mean.
struct Control {
  static constexpr std::uint64_t waiter_bit = 1U << 4U;
  static constexpr std::uint64_t live_bit = 1U << 5U;
  static constexpr std::uint64_t one_pin = 1U << 6U;
  static constexpr std::uint64_t one_generation = 1U << index_bits;
  static constexpr std::uint64_t holders = one_generation - live_bit;
  static constexpr std::uint64_t queued_bit(Priority priority) noexcept {
    return std::uint64_t{1} << static_cast<unsigned>(priority);
  }

  [[nodiscard]] Generation generation() const noexcept { return Generation{word >> index_bits}; }
  [[nodiscard]] bool free() const noexcept { return (word & holders) == 0; }
  [[nodiscard]] bool live() const noexcept { return (word & live_bit) != 0; }
  [[nodiscard]] bool pinned() const noexcept { return (word & holders) >= one_pin; }
  [[nodiscard]] bool has_waiter() const noexcept { return (word & waiter_bit) != 0; }
  [[nodiscard]] bool queued(Priority priority) const noexcept {
    return (word & queued_bit(priority)) != 0;
  }
  [[nodiscard]] bool live_and_unpinned(Generation timer) const noexcept {
    return word / live_bit * live_bit ==
           static_cast<std::uint64_t>(timer) * one_generation + live_bit;
  }

  std::uint64_t word;
};

}  // namespace belfry::detail
