#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "os/seam.hpp"

namespace belfry::detail {

/// Owns per-thread records, each with a `T* next`. Any thread may add one or walk them all, and
/// none is removed. Adding and walking are sequentially consistent, so a walk that is half of a
/// handshake misses only records whose threads will see the other half.
template <class T>
class GrowingList {
 public:
  GrowingList() = default;
  GrowingList(const GrowingList&) = delete;
  GrowingList& operator=(const GrowingList&) = delete;
  ~GrowingList() {
    for (T* item = first(); item != nullptr;) delete std::exchange(item, item->next);
  }

  [[nodiscard]] T* first() const noexcept { return first_.load(std::memory_order_seq_cst); }

  T& add(std::unique_ptr<T> owned) noexcept {
    T* const item = owned.release();
    item->next = first_.load(std::memory_order_relaxed);
    while (!first_.compare_exchange_weak(item->next, item, std::memory_order_seq_cst,
                                         std::memory_order_relaxed)) {
    }
    return *item;
  }

 private:
  seam::Atomic<T*> first_{nullptr};
};

}  // namespace belfry::detail
