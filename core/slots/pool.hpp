#pragma once

// The free slots, or the free side blocks. Each thread has a cache of them, and they pass between
// threads in batches, over a lock-free stack. When that is empty the pool takes back a page that
// was trimmed, or else grows by one.
//
// A page is `batch_size` neighbours. A batch is up to that many from anywhere.

#include <atomic>
#include <cstdint>
#include <cstring>
#include <utility>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/index_stack.hpp"
#include "slots/key.hpp"
#include "slots/segments.hpp"

namespace belfry::detail {

/// The shared stack is touched once in this many calls at most, and a thread keeps two batches.
inline constexpr std::uint32_t batch_size = 64;
/// A thread starts with this many, so that one with few timers costs little.
inline constexpr std::uint32_t first_helping = 8;
inline constexpr std::uint32_t first_index = batch_size;
inline constexpr std::uint32_t pool_capacity = (1U << index_bits) - first_index;

/// Free elements, linked through their own bytes. Each holds the rest of the list in this form.
struct FreeList {
  std::uint32_t first = 0;
  std::uint32_t length = 0;
};

/// One thread's: a list that it takes from and gives to, and one full batch in reserve, so that a
/// thread at the boundary does not trade a batch on every call.
struct PoolCache {
  FreeList list;
  std::uint32_t reserve = 0;
  bool used = false;
};

template <class T, class Index>
class Pool {
 public:
  explicit Pool(os::Pages pages) noexcept : elements_(pages) {}

  T& operator[](Index index) const noexcept { return elements_[index]; }

  /// A free element, or none at `pool_capacity`. `reserve(index)` is called before a new page is
  /// used, for storage that goes with it. Throws std::bad_alloc.
  template <class Reserve>
  Index take(PoolCache& cache, const Reserve& reserve) {
    if (cache.list.length == 0 && !refill(cache, reserve)) [[unlikely]]
      return Index::none;
    const std::uint32_t index = cache.list.first;
    cache.list = rest_after(index);
    if (cache.list.length != 0) os::prefetch(&at(cache.list.first));
    return Index{index};
  }

  /// Gives back an element that nothing refers to.
  void give(PoolCache& cache, Index index, T& element) noexcept {
    if (cache.list.length == batch_size) [[unlikely]]
      set_aside(cache);
    std::memcpy(element.spare_bytes(), &cache.list, sizeof(FreeList));
    cache.list = {static_cast<std::uint32_t>(index), cache.list.length + 1};
  }

  /// Shares all of a cache.
  void flush(PoolCache& cache) noexcept {
    push_batch(cache.list.first);
    push_batch(cache.reserve);
    cache = {};
  }

  /// Every index that has been handed out is below this. The read is part of the stop's handshake,
  /// as is `trimmed`: an adder whose page a sweep misses will see the stop.
  [[nodiscard]] std::uint32_t end() const noexcept { return end_.load(std::memory_order_seq_cst); }
  [[nodiscard]] bool trimmed(std::uint32_t index) const noexcept {
    return page_of(index).trimmed.load(std::memory_order_seq_cst);
  }

 private:
  template <class, class>
  friend class Trimmer;

  struct Page {
    [[nodiscard]] std::uint32_t next_batch() const noexcept {
      return next.load(std::memory_order_relaxed);
    }
    void set_next_batch(std::uint32_t index) noexcept {
      next.store(index, std::memory_order_relaxed);
    }

    std::uint64_t age = 0;  // the greatest of its elements', while it is trimmed
    seam::Atomic<std::uint32_t> next{0};
    seam::Atomic<bool> trimmed{false};
  };

  [[nodiscard]] T& at(std::uint32_t index) const noexcept { return elements_[Index{index}]; }
  [[nodiscard]] Page& page_of(std::uint32_t index) const noexcept {
    return pages_[index / batch_size];
  }
  [[nodiscard]] auto element_links() const noexcept {
    return [this](std::uint32_t index) -> T& { return at(index); };
  }
  [[nodiscard]] auto page_links() const noexcept {
    return [this](std::uint32_t index) -> Page& { return page_of(index); };
  }
  [[nodiscard]] FreeList rest_after(std::uint32_t index) const noexcept {
    FreeList rest;
    std::memcpy(static_cast<void*>(&rest), at(index).spare_bytes(), sizeof rest);
    return rest;
  }

  void push_batch(std::uint32_t batch) noexcept {
    if (batch != 0) batches_.push(batch, element_links());
  }
  [[gnu::noinline]] void set_aside(PoolCache& cache) noexcept {
    push_batch(std::exchange(cache.reserve, std::exchange(cache.list, {}).first));
  }

  template <class Reserve>
  [[gnu::noinline]] bool refill(PoolCache& cache, const Reserve& reserve) {
    if (!take_batch(cache, reserve)) return false;
    if (!std::exchange(cache.used, true)) keep_only_a_few(cache);
    return true;
  }

  void keep_only_a_few(PoolCache& cache) noexcept {
    FreeList others = std::exchange(cache.list, {});
    while (others.length != 0 && cache.list.length < first_helping) {
      const std::uint32_t index = std::exchange(others, rest_after(others.first)).first;
      give(cache, Index{index}, at(index));
    }
    push_batch(others.first);
  }

  template <class Reserve>
  bool take_batch(PoolCache& cache, const Reserve& reserve) {
    std::uint32_t batch = std::exchange(cache.reserve, 0);
    if (batch == 0) batch = batches_.pop(element_links());
    if (batch != 0) {
      cache.list = {batch, rest_after(batch).length + 1};
      return true;
    }
    std::uint32_t page = restore_page();
    if (page == 0) page = grow(reserve);
    if (page == 0) return false;
    for (std::uint32_t i = page + batch_size; i-- > page;) give(cache, Index{i}, at(i));
    return true;
  }

  std::uint32_t restore_page() noexcept {
    const std::uint32_t first = trimmed_pages_.pop(page_links());
    if (first == 0) return 0;
    for (std::uint32_t i = first; i < first + batch_size; ++i)
      at(i).restore_age(page_of(first).age);
    page_of(first).trimmed.store(false, std::memory_order_seq_cst);
    return first;
  }

  /// The storage comes first, so whoever reads the new end finds the elements below it.
  template <class Reserve>
  std::uint32_t grow(const Reserve& reserve) {
    std::uint32_t first = end_.load(std::memory_order_relaxed);
    do {
      if (first == first_index + pool_capacity) return 0;
      pages_.reserve(first / batch_size);
      elements_.reserve(Index{first});
      reserve(Index{first});
    } while (!end_.compare_exchange_weak(first, first + batch_size, std::memory_order_seq_cst,
                                         std::memory_order_relaxed));
    return first;
  }

  Segments<T, Index> elements_;
  Segments<Page, std::uint32_t> pages_;

  alignas(cache_line) IndexStack batches_;
  IndexStack trimmed_pages_;
  seam::Atomic<std::uint32_t> end_{first_index};
};

}  // namespace belfry::detail
