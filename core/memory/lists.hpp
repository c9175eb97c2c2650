#pragma once

// The two linked lists that a thread can add to without a lock.

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "memory/segments.hpp"
#include "os/seam.hpp"

namespace belfry::detail {

/// A lock-free stack of indices, in which zero is none. `at(index)` gives the element that holds
/// the link, through link and set_link.
class IndexStack {
 public:
  /// Releases the element, and all that was done to what it stands for, to `pop`.
  template <class At>
  void push(std::uint32_t index, const At& at) noexcept {
    std::uint64_t top = top_.load(std::memory_order_relaxed);
    do {
      at(index).set_link(index_in(top));
    } while (!top_.compare_exchange_weak(top, after(top, index), std::memory_order_release,
                                         std::memory_order_relaxed));
  }

  /// Every read of the top acquires `push`, as the element that it names is read next.
  template <class At>
  [[nodiscard]] std::uint32_t pop(const At& at) noexcept {
    std::uint64_t top = top_.load(std::memory_order_acquire);
    while (index_in(top) != 0) {
      // If another thread has taken the element, this link is garbage. But then the top has changed
      // too, and the swap fails.
      const std::uint32_t below = at(index_in(top)).link();
      if (top_.compare_exchange_weak(top, after(top, below), std::memory_order_acquire,
                                     std::memory_order_acquire)) {
        break;
      }
    }
    return index_in(top);
  }

  /// Takes all the elements, still linked, and returns the first.
  [[nodiscard]] std::uint32_t pop_all() noexcept {
    std::uint64_t top = top_.load(std::memory_order_relaxed);
    while (index_in(top) != 0 &&
           !top_.compare_exchange_weak(top, after(top, 0), std::memory_order_acquire,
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

  /// The top index is in the low bits. A count of changes above it makes a stale pop fail (ABA).
  seam::Atomic<std::uint64_t> top_{0};
};

/// A list that owns thread states or producer queues, each with a `T* next` and a `T* previous`.
/// Any thread may add an item at any time. Adding and walking are sequentially consistent, so a
/// walk that is half of a handshake misses only items whose threads will see the other half.
///
/// To remove an item, the caller needs a lock of its own that keeps out walks and other removals.
template <class T>
class ConcurrentList {
 public:
  ConcurrentList() = default;
  ConcurrentList(const ConcurrentList&) = delete;
  ConcurrentList& operator=(const ConcurrentList&) = delete;
  ~ConcurrentList() {
    for (T* item = first(); item != nullptr;) delete std::exchange(item, item->next);
  }

  [[nodiscard]] T* first() const noexcept { return first_.load(std::memory_order_seq_cst); }

  T& add(std::unique_ptr<T> owned) noexcept {
    T* const item = owned.release();
    item->previous = nullptr;
    item->next = first_.load(std::memory_order_relaxed);
    while (!first_.compare_exchange_weak(item->next, item, std::memory_order_seq_cst,
                                         std::memory_order_relaxed)) {
    }
    return *item;
  }

  std::unique_ptr<T> remove(T& item) noexcept {
    T* expected = &item;
    if (!first_.compare_exchange_strong(expected, item.next, std::memory_order_seq_cst,
                                        std::memory_order_seq_cst)) {
      link_backwards();
      item.previous->next = item.next;
    }
    if (item.next != nullptr) item.next->previous = item.previous;
    return std::unique_ptr<T>(&item);
  }

  /// An add cannot set its neighbour's `previous`, as that neighbour may be freed meanwhile. This
  /// sets it for the items that were added since the last call. It needs the same lock as a
  /// removal.
  void link_backwards() noexcept {
    for (T* item = first(); item->next != nullptr && item->next->previous == nullptr;
         item = item->next) {
      item->next->previous = item;
    }
  }

 private:
  seam::Atomic<T*> first_{nullptr};
};

}  // namespace belfry::detail
