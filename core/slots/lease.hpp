#pragma once

// The timer thread uses a timer's executor, or its calendar, outside any run, and a cancel may not
// wait for that. So the timer and each such use hold a lease on them, and the last to let go
// releases them.
//
// The timer thread takes a hold and then reads the state; one who waits changes the state and then
// reads the holds. All of it is sequentially consistent, so no submit begins after a wait.

#include <atomic>
#include <belfry/executor.hpp>
#include <cassert>
#include <cstdint>

#include "os/seam.hpp"

namespace belfry::detail {

/// A view of one word:  the executor's address  OPEN  TIMER  borrowers:4
class Lease {
 public:
  explicit Lease(seam::Atomic<std::uint64_t>& word) noexcept : word_(word) {}

  /// A release, like every write of this word, for a late Block::interval.
  void open(ExecutorTarget* executor) noexcept {
    word_.store(reinterpret_cast<std::uintptr_t>(executor) | open_bit | timer_bit,
                std::memory_order_release);
  }

  /// False once the timer has let go. Only a submit that nests in itself could use up the count.
  [[nodiscard]] bool try_borrow() noexcept {
    std::uint64_t seen = load();
    while ((seen & timer_bit) != 0 && (seen & borrowers) != borrowers) {
      if (word_.compare_exchange_weak(seen, seen + 1, std::memory_order_seq_cst,
                                      std::memory_order_seq_cst)) {
        return true;
      }
    }
    return false;
  }

  // Each of these is true for the last holder, which acquires the others' use, releases what is
  // leased, and closes.
  [[nodiscard]] bool end_timers_hold() noexcept {
    const std::uint64_t before = word_.fetch_sub(timer_bit, std::memory_order_seq_cst);
    assert((before & timer_bit) != 0);
    return (before & borrowers) == 0;
  }
  /// The last stays a borrower until it has closed, so that it does not wait for itself meanwhile.
  [[nodiscard]] bool give_back() noexcept {
    for (std::uint64_t seen = load(); (seen & (timer_bit | borrowers)) != 1;) {
      assert((seen & borrowers) != 0);
      if (word_.compare_exchange_weak(seen, seen - 1, std::memory_order_seq_cst,
                                      std::memory_order_seq_cst))
        return false;
    }
    return true;
  }
  /// Releases all of that to a waiter.
  void close() noexcept { word_.store(0, std::memory_order_release); }

  [[nodiscard]] bool is_open() const noexcept { return load() != 0; }
  [[nodiscard]] bool borrowed() const noexcept { return (load() & borrowers) != 0; }
  /// For a holder.
  [[nodiscard]] ExecutorTarget* executor() const noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the word is a pointer with flags
    return reinterpret_cast<ExecutorTarget*>(load() & ~(open_bit | timer_bit | borrowers));
  }

 private:
  static constexpr std::uint64_t borrowers = 15;
  static constexpr std::uint64_t timer_bit = 16;
  static constexpr std::uint64_t open_bit = 32;
  static_assert(alignof(ExecutorTarget) > open_bit);

  [[nodiscard]] std::uint64_t load() const noexcept {
    return word_.load(std::memory_order_seq_cst);
  }

  seam::Atomic<std::uint64_t>& word_;
};

}  // namespace belfry::detail
