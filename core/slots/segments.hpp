#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/key.hpp"

namespace belfry::detail {

/// An array by SlotIndex that grows without a lock and never moves an element. Segment k holds the
/// indices from 2^k up to 2^(k+1), and starts out zeroed.
template <class T, os::Use use>
class Segments {
 public:
  Segments() noexcept {
    for (auto& segment : segments_) segment.store(nullptr, std::memory_order_relaxed);
  }
  Segments(const Segments&) = delete;
  Segments& operator=(const Segments&) = delete;
  ~Segments() {
    for (auto& segment : segments_) seam::free_zeroed(segment.load(std::memory_order_relaxed));
  }

  /// Relaxed: whatever gave the caller this index came after its `reserve`.
  T& operator[](SlotIndex index) const noexcept {
    const unsigned k = segment_of(index);
    return segments_[k].load(
        std::memory_order_relaxed)[static_cast<std::uint32_t>(index) ^ 1U << k];
  }

  /// Makes the element exist, or throws std::bad_alloc. The thread that installs a segment
  /// releases its zeroes, and the others acquire them.
  void reserve(SlotIndex index) {
    const unsigned k = segment_of(index);
    T* seen = segments_[k].load(std::memory_order_acquire);
    if (seen != nullptr) return;
    T* const fresh = seam::allocate_zeroed<T>(std::size_t{1} << k, use);
    if (fresh == nullptr) throw std::bad_alloc();
    if (!segments_[k].compare_exchange_strong(seen, fresh, std::memory_order_acq_rel,
                                              std::memory_order_acquire)) {
      seam::free_zeroed(fresh);
    }
  }

 private:
  static unsigned segment_of(SlotIndex index) noexcept {
    return 31U ^ static_cast<unsigned>(std::countl_zero(static_cast<std::uint32_t>(index) | 1U));
  }

  std::array<seam::Atomic<T*>, index_bits> segments_;
};

}  // namespace belfry::detail
