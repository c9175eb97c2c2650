#pragma once

// Wakes the threads that wait for a timer's run or its end.
//
//   waiter                                the thread that it waits for
//   count itself, flag the slot's word    change the timer's state
//   fence all threads, read the state     read the count; if there is a waiter, read the word
//   sleep on the word                     if that is flagged, advance it and wake the sleepers
//
// Each side writes and then reads, so each needs a fence. The right-hand side is every cancel and
// every run, and nearly always nobody is waiting. So the waiter pays for both fences.

#include <atomic>
#include <cstdint>
#include <limits>

#include "os/seam.hpp"
#include "slot/storage.hpp"

namespace belfry::detail {

/// Every operation is relaxed: the fence orders them, and the state carries what a waiter sees.
class Waiters {
 public:
  explicit Waiters(const WaitWords& words) noexcept : words_(words) {}

  /// Call this after a transition that may end a wait for this slot.
  void notify(SlotIndex index) const noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (count_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      wake(index);
  }

  /// One thread's wait for one slot.
  class Wait {
   public:
    Wait(Waiters& all, SlotIndex index) noexcept : all_(all), word_(all.words_[index]) {
      all_.count_.fetch_add(1, std::memory_order_relaxed);
    }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { all_.count_.fetch_sub(1, std::memory_order_relaxed); }

    /// Sleeps until the next `notify` or the timeout, unless `is_over()`. Says whether it is over.
    template <class IsOver>
    [[nodiscard]] bool sleep_unless(const IsOver& is_over, Duration timeout) noexcept {
      const std::uint32_t flagged = word_.fetch_or(1, std::memory_order_relaxed) | 1U;
      seam::fence_all_threads();
      if (is_over()) return true;
      seam::wait_for(word_, flagged, timeout);
      return is_over();
    }

   private:
    Waiters& all_;
    WaitWord& word_;
  };

 private:
  // If the swap fails, another thread has woken the waiters. They then fence and look again.
  [[gnu::cold, gnu::noinline]] void wake(SlotIndex index) const noexcept {
    WaitWord& word = words_[index];
    std::uint32_t seen = word.load(std::memory_order_relaxed);
    if (seen % 2 == 0) return;
    if (word.compare_exchange_strong(seen, seen + 1, std::memory_order_relaxed,
                                     std::memory_order_relaxed)) {
      seam::wake(word, std::numeric_limits<int>::max());
    }
  }

  seam::Atomic<std::uint32_t> count_{0};
  const WaitWords& words_;
};

}  // namespace belfry::detail
