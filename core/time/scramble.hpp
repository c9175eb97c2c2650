#pragma once

#include <cstdint>

namespace belfry::detail {

/// SplitMix64's output function, for the jitter and its seeds.
constexpr std::uint64_t scramble(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

}  // namespace belfry::detail
