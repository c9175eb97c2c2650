#pragma once

// The atomic operations that std::atomic lacks, or does poorly.

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstdint>

#include "os/compiler.hpp"
#include "os/syscalls.hpp"

namespace belfry::detail {

struct Pair {
  std::uint64_t low;
  std::uint64_t high;
};

namespace os {

/// Two words that change as one, by the processor's 16-byte compare-and-swap. std::atomic would go
/// through libatomic, where even a load may write the line or take a lock.
///
/// Each change of `low` must come with a change of `high`, so that a torn load is found out.
class alignas(16) AtomicPair {
 public:
  /// Loads one word at a time, each sequentially consistent. So `low` may be from a later value
  /// than `high`.
  [[nodiscard]] Pair load() const noexcept {
#ifdef BELFRY_UNDER_TSAN  // it can follow only accesses of one size
    return std::bit_cast<Pair>(__atomic_load_n(&whole_, __ATOMIC_SEQ_CST));
#else
    const std::uint64_t high = __atomic_load_n(&halves_.high, __ATOMIC_SEQ_CST);
    return {__atomic_load_n(&halves_.low, __ATOMIC_SEQ_CST), high};
#endif
  }

  /// Loads only the high word, with acquire ordering.
  [[nodiscard]] std::uint64_t load_high() const noexcept {
#ifdef BELFRY_UNDER_TSAN
    return load().high;
#else
    return __atomic_load_n(&halves_.high, __ATOMIC_ACQUIRE);
#endif
  }

  /// Use this only when no other thread can write. A load meanwhile may get the new `low` with the
  /// old `high`. `order` must be at least a release.
  [[gnu::always_inline]] void store(Pair value, std::memory_order order) noexcept {
#ifdef BELFRY_UNDER_TSAN
    __atomic_store_n(&whole_, std::bit_cast<Whole>(value), static_cast<int>(order));
#else
    __atomic_store_n(&halves_.low, value.low, __ATOMIC_RELEASE);
    __atomic_store_n(&halves_.high, value.high, static_cast<int>(order));
#endif
  }

  /// The swap is strong and sequentially consistent. It does not say what it found instead, because
  /// on ARMv8.0 the two words that a failed swap has read need not be from one moment. The caller
  /// loads again.
  [[nodiscard]] bool compare_exchange(Pair expected, Pair desired) noexcept {
#if defined(__x86_64__) && !defined(BELFRY_UNDER_TSAN)
    bool swapped = false;  // with the builtin, g++ passes both values through the stack
    asm volatile("lock cmpxchg16b %1"
                 : "=@ccz"(swapped), "+m"(whole_), "+a"(expected.low), "+d"(expected.high)
                 : "b"(desired.low), "c"(desired.high)
                 : "memory");
    return swapped;
#else
    return __sync_bool_compare_and_swap(&whole_, std::bit_cast<Whole>(expected),
                                        std::bit_cast<Whole>(desired));
#endif
  }

 private:
  __extension__ using Whole = unsigned __int128;

  union {
    Whole whole_ = 0;
    Pair halves_;
  };
};

/// Adds one to a count that only this thread writes, so it needs no lock. It is a release store.
inline void increment(std::atomic<std::uint64_t>& count) noexcept {
  count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

/// A sequentially consistent fence. No data is published through one, so ThreadSanitizer has
/// nothing to follow. But g++ refuses to compile one for it, so there a swap does the job.
inline void fence() noexcept {
#ifdef BELFRY_UNDER_TSAN
  std::atomic<bool> unshared{false};
  unshared.exchange(true);
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

/// Makes every running thread of the process execute a fence; process.cpp has registered for that.
/// A sandbox or an old kernel may refuse. A nap then does the job, as no processor keeps a store to
/// itself for a millisecond.
inline void fence_all_threads() noexcept {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
    nap(std::chrono::milliseconds{1});
}

}  // namespace os
}  // namespace belfry::detail
