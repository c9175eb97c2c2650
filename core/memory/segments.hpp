#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <new>

#include "os/memory.hpp"
#include "os/seam.hpp"

namespace belfry::detail {

/// An index has this many bits, and zero is none.
inline constexpr unsigned index_bits = 28;

/// Segment k of an array holds the indices from 2^k up to 2^(k+1).
constexpr unsigned segment_of(std::uint32_t index) noexcept {
  assert(index != 0);
  return 31U ^ static_cast<unsigned>(__builtin_clz(index));  // countl_zero would test for zero
}

/// A segment's size is also its first index.
constexpr std::size_t segment_size(unsigned segment) noexcept { return std::size_t{1} << segment; }

/// An array, from index 1, that grows without a lock and never moves an element. Each segment
/// starts out zeroed.
template <class T, class Index>
class Segments {
 public:
  explicit Segments(os::Pages pages = os::Pages::small) noexcept : pages_(pages) {
    for (auto& origin : origins_) origin.store(nullptr, std::memory_order_relaxed);
  }
  Segments(const Segments&) = delete;
  Segments& operator=(const Segments&) = delete;
  ~Segments() {
    for (unsigned k = 0; k < index_bits; ++k) seam::free_zeroed(allocations_[k], segment_size(k));
  }

  /// Relaxed: whatever gave the caller this index came after its `reserve`.
  T& operator[](Index index) const noexcept {
    const auto number = static_cast<std::uint32_t>(index);
    return *shifted(origins_[segment_of(number)].load(std::memory_order_relaxed), number);
  }

  /// Makes the element exist, or throws std::bad_alloc. The thread that installs a segment
  /// releases its zeroes, and the others acquire them.
  void reserve(Index index) {
    const unsigned k = segment_of(static_cast<std::uint32_t>(index));
    T* seen = origins_[k].load(std::memory_order_acquire);
    if (seen != nullptr) return;
    T* const fresh = seam::allocate_zeroed<T>(segment_size(k), pages_);
    if (fresh == nullptr) throw std::bad_alloc();
    if (origins_[k].compare_exchange_strong(seen, shifted(fresh, -(std::intptr_t{1} << k)),
                                            std::memory_order_acq_rel, std::memory_order_acquire)) {
      allocations_[k] = fresh;
    } else {
      seam::free_zeroed(fresh, segment_size(k));
    }
  }

  /// Lets the system take back the memory of these elements, any of which may then read as zeroes.
  /// Returns the number of bytes given back.
  [[nodiscard]] std::size_t discard(std::uint32_t first, std::uint32_t end) const noexcept {
    std::size_t bytes = 0;
    for (std::uint32_t stop = 0; first < end; first = stop) {
      stop = std::min(end, 2U << segment_of(first));
      bytes += seam::discard(&(*this)[Index{first}], stop - first);
    }
    return bytes;
  }

 private:
  /// The arithmetic is done in integers, as an origin points outside its segment.
  static T* shifted(T* pointer, std::intptr_t elements) noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<T*>(reinterpret_cast<std::intptr_t>(pointer) +
                                elements * std::intptr_t{sizeof(T)});
  }

  /// Where index zero would be, were each segment to reach back that far.
  std::array<seam::Atomic<T*>, index_bits + 1> origins_;  // a hint may be just past the end
  std::array<T*, index_bits> allocations_{};
  os::Pages pages_;
};

}  // namespace belfry::detail
