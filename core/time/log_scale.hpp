#pragma once

#include <belfry/time.hpp>
#include <cstdint>

// Durations in ten bits, for slack and for the lateness histogram: sixteen steps for each power of
// two, so a step is at most 1/16 of its value wide.
namespace belfry::detail::log_scale {

/// The step that holds a duration from zero to `forever`.
constexpr std::uint64_t step_of(Duration duration) noexcept {
  const auto count = static_cast<std::uint64_t>(duration.count());
  const auto shift = static_cast<std::uint64_t>((63 ^ __builtin_clzll(count | 16U)) - 4);
  return shift * 16 + (count >> shift);
}

/// The shortest duration in a step.
constexpr Duration start_of(std::uint64_t step) noexcept {
  return Duration{step < 32 ? step : (step % 16 + 16) << (step / 16 - 1)};
}

}  // namespace belfry::detail::log_scale
