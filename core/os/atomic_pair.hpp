#pragma once

#include <bit>
#include <cstdint>

#include "os/sanitizer.hpp"

namespace belfry::detail {

struct Pair {
  std::uint64_t low;
  std::uint64_t high;
};

namespace os {

/// Two words that change as one, by the processor's 16-byte compare-and-swap. std::atomic would go
/// through libatomic, where even a load may write the line or take a lock.
///
/// Whoever changes `low` must change `high` too: that is how a load knows that it was not torn.
class alignas(16) AtomicPair {
 public:
  /// Sequentially consistent.
  [[nodiscard]] Pair load() const noexcept {
#ifdef BELFRY_UNDER_TSAN  // it can follow only accesses of one size
    return std::bit_cast<Pair>(__atomic_load_n(&whole_, __ATOMIC_SEQ_CST));
#else
    std::uint64_t high = __atomic_load_n(&halves_.high, __ATOMIC_SEQ_CST);
    for (;;) {
      const Pair seen{__atomic_load_n(&halves_.low, __ATOMIC_SEQ_CST), high};
      high = __atomic_load_n(&halves_.high, __ATOMIC_SEQ_CST);
      if (high == seen.high) [[likely]]
        return seen;
    }
#endif
  }

  /// A release, for when no other thread can write. A load meanwhile may get the new `low` with the
  /// old `high`.
  void store(Pair value) noexcept {
#ifdef BELFRY_UNDER_TSAN
    __atomic_store_n(&whole_, std::bit_cast<Whole>(value), __ATOMIC_RELEASE);
#else
    __atomic_store_n(&halves_.low, value.low, __ATOMIC_RELEASE);
    __atomic_store_n(&halves_.high, value.high, __ATOMIC_RELEASE);
#endif
  }

  /// Strong, and sequentially consistent.
  [[nodiscard]] bool compare_exchange(Pair& expected, Pair desired) noexcept {
    const Whole before = join(expected);
    const Whole found = __sync_val_compare_and_swap(&whole_, before, join(desired));
    if (found == before) [[likely]]
      return true;
    expected = std::bit_cast<Pair>(found);
    return false;
  }

 private:
  __extension__ using Whole = unsigned __int128;

  /// A bit_cast would go through the stack.
  static Whole join(Pair pair) noexcept {
    if constexpr (std::endian::native == std::endian::big)
      return Whole{pair.low} << 64U | pair.high;
    return Whole{pair.high} << 64U | pair.low;
  }

  union {
    Whole whole_ = 0;
    Pair halves_;
  };
};

}  // namespace os
}  // namespace belfry::detail
