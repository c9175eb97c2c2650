#pragma once

#include <atomic>

#include "os/seam.hpp"

namespace belfry::detail {

/// Makes sure that an atomic is at most `value`. It is sequentially consistent.
template <class T>
[[gnu::noinline]] void atomic_min(seam::Atomic<T>& least, T value) noexcept {
  T seen = least.load(std::memory_order_seq_cst);
  while (value < seen && !least.compare_exchange_weak(seen, value, std::memory_order_seq_cst,
                                                      std::memory_order_seq_cst)) {
  }
}

}  // namespace belfry::detail
