#pragma once

#include <atomic>
#include <cstdint>

#include "os/seam.hpp"
#include "slots/key.hpp"

namespace belfry::detail {

/// A lock-free stack of indices, in which zero is none. `at(index)` gives the element that holds
/// the link, through next_batch and set_next_batch.
class IndexStack {
 public:
  /// Releases the element, and all that was done to what it stands for, to `pop`.
  template <class At>
  void push(std::uint32_t index, const At& at) noexcept {
    std::uint64_t top = top_.load(std::memory_order_relaxed);
    do {
      at(index).set_next_batch(index_in(top));
    } while (!top_.compare_exchange_weak(top, after(top, index), std::memory_order_release,
                                         std::memory_order_relaxed));
  }

  /// Every read of the top acquires `push`, as the element that it names is read next.
  template <class At>
  [[nodiscard]] std::uint32_t pop(const At& at) noexcept {
    std::uint64_t top = top_.load(std::memory_order_acquire);
    while (index_in(top) != 0) {
      // If the element was taken meanwhile this is anything, but the top has changed too.
      const std::uint32_t below = at(index_in(top)).next_batch();
      if (top_.compare_exchange_weak(top, after(top, below), std::memory_order_acquire,
                                     std::memory_order_acquire)) {
        break;
      }
    }
    return index_in(top);
  }

  /// Takes them all, still linked, and gives the first.
  [[nodiscard]] std::uint32_t pop_all() noexcept {
    std::uint64_t top = top_.load(std::memory_order_relaxed);
    while (!top_.compare_exchange_weak(top, after(top, 0), std::memory_order_acquire,
                                       std::memory_order_relaxed)) {
    }
    return index_in(top);
  }

 private:
  static std::uint32_t index_in(std::uint64_t top) noexcept {
    return static_cast<std::uint32_t>(top) & ((1U << index_bits) - 1);
  }
  static std::uint64_t after(std::uint64_t top, std::uint32_t index) noexcept {
    return ((top >> index_bits) + 1) << index_bits | index;
  }

  /// The index, under a count of changes that tells a stale pop from a current one.
  seam::Atomic<std::uint64_t> top_{0};
};

}  // namespace belfry::detail
