#pragma once

// The free elements of an array. Each thread has a cache of them, and they pass between threads in
// batches, over lock-free stacks. When those are empty the pool takes back a page that was trimmed,
// or else grows by a page. A page is `elements_per_page` neighbours.
//
// There is one stack for each segment of the array, and the lowest is used first. So after a spike
// new elements stay together at the bottom, and the pages above them can be trimmed.

#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <utility>

#include "memory/lists.hpp"
#include "memory/segments.hpp"
#include "os/memory.hpp"
#include "os/seam.hpp"

namespace belfry::detail {

/// A thread keeps up to two batches, so one that is at the boundary does not trade on every call.
inline constexpr std::uint32_t elements_per_page = 64;
/// A thread starts with this many, so that one with few timers costs little.
inline constexpr std::uint32_t initial_batch = 8;
inline constexpr std::uint32_t first_index = elements_per_page;
inline constexpr std::uint32_t pool_capacity = (1U << index_bits) - first_index;

/// `T` lends its first bytes, `bytes()`, while it is free, and has a link for an IndexStack.
template <class T, class Index>
class Pool {
 public:
  /// An element, and the number by which it is given back. It is null if there is none.
  struct Element {
    T* address = nullptr;
    Index index = Index::none;
  };
  struct List {
    T* first = nullptr;
    std::uint32_t length = 0;
  };
  /// One thread's free elements: a list that it takes from and gives to, and one in reserve.
  struct Cache {
    List list;
    List reserve;
    bool used = false;
  };

  explicit Pool(os::Pages pages) noexcept : elements_(pages) {}

  T& operator[](Index index) const noexcept { return elements_[index]; }

  /// Gives a free element, or none at `pool_capacity`. Before a new page is used it calls
  /// `reserve(index)`, for storage that goes with that page. Throws std::bad_alloc.
  template <class Reserve>
  Element take(Cache& cache, const Reserve& reserve) {
    if (cache.list.first == nullptr) [[unlikely]] {
      if (!refill(cache, reserve)) return {};
    }
    return pop(cache.list);
  }

  /// Gives back an element that its owner has finished with.
  void give(Cache& cache, Element element) noexcept {
    if (cache.list.length == elements_per_page) [[unlikely]]
      set_aside(cache);
    push(cache.list, element);
  }

  /// Lets other threads have all of a cache.
  void flush(Cache& cache) noexcept {
    share(cache.list);
    share(cache.reserve);
    cache = {};
  }

  /// Every index that has ever been taken is below this. This read and `trimmed` are part of the
  /// stop's handshake: an adder whose page a sweep misses will see the stop.
  [[nodiscard]] std::uint32_t end() const noexcept { return end_.load(std::memory_order_seq_cst); }
  [[nodiscard]] bool trimmed(std::uint32_t index) const noexcept {
    return page_of(index).trimmed.load(std::memory_order_seq_cst);
  }

 private:
  template <class, class>
  friend class Trimmer;

  struct Page {
    // Relaxed: the stack's top orders these.
    [[nodiscard]] std::uint32_t link() const noexcept {
      return next.load(std::memory_order_relaxed);
    }
    void set_link(std::uint32_t index) noexcept { next.store(index, std::memory_order_relaxed); }

    std::uint64_t age = 0;  // the greatest of its elements' ages, while it is trimmed
    seam::Atomic<std::uint32_t> next{0};
    seam::Atomic<bool> trimmed{false};
  };

  /// What a free element holds. `length` is valid only in the first element of a batch.
  struct Free {
    T* next;
    Index index;
    std::uint32_t length;
  };
  static Free& as_free(T& element) noexcept {
    return *std::launder(reinterpret_cast<Free*>(element.bytes()));
  }
  static void push(List& list, Element element) noexcept {
    Free& free = *new (element.address->bytes()) Free;
    free.next = std::exchange(list.first, element.address);
    free.index = element.index;
    ++list.length;
  }
  static Element pop(List& list) noexcept {
    T& first = *list.first;
    list.first = as_free(first).next;
    --list.length;
    os::prefetch(list.first);
    return {&first, as_free(first).index};
  }

  [[nodiscard]] Element at(std::uint32_t index) const noexcept {
    return {&elements_[Index{index}], Index{index}};
  }
  [[nodiscard]] List batch_at(std::uint32_t index) const noexcept {
    return index == 0 ? List{} : List{at(index).address, as_free(*at(index).address).length};
  }
  [[nodiscard]] Page& page_of(std::uint32_t index) const noexcept {
    return pages_[index / elements_per_page];
  }
  [[nodiscard]] auto element_links() const noexcept {
    return [this](std::uint32_t index) -> T& { return *at(index).address; };
  }
  [[nodiscard]] auto page_links() const noexcept {
    return [this](std::uint32_t index) -> Page& { return page_of(index); };
  }

  /// Pushes a list on the stacks of its elements' segments. Usually they are all in one segment.
  void share(List list) noexcept {
    while (list.length != 0) {
      const auto first = static_cast<std::uint32_t>(as_free(*list.first).index);
      List others;
      for (T** link = &list.first; *link != nullptr;) {
        Free& free = as_free(**link);
        const auto index = static_cast<std::uint32_t>(free.index);
        if ((index ^ first) < (index & first)) [[likely]] {  // their highest bits are the same
          link = &free.next;
        } else {
          push(others, {std::exchange(*link, free.next), free.index});
        }
      }
      as_free(*list.first).length = list.length - others.length;
      batches_[segment_of(first)].push(first, element_links());
      list = others;
    }
  }
  [[gnu::noinline]] void set_aside(Cache& cache) noexcept {
    share(std::exchange(cache.reserve, std::exchange(cache.list, {})));
  }

  template <class Reserve>
  [[gnu::noinline]] bool refill(Cache& cache, Reserve reserve) {
    cache.list = std::exchange(cache.reserve, {});
    const unsigned last = segment_of(end_.load(std::memory_order_relaxed) - 1);  // only a hint
    for (unsigned k = segment_of(first_index); k <= last && cache.list.length == 0; ++k) {
      cache.list = batch_at(batches_[k].pop(element_links()));
    }
    if (cache.list.length == 0) {
      std::uint32_t page = restore_page();
      if (page == 0) page = grow(reserve);
      if (page == 0) return false;
      for (std::uint32_t i = page + elements_per_page; i-- > page;) push(cache.list, at(i));
    }
    if (!std::exchange(cache.used, true)) {
      List others = std::exchange(cache.list, {});
      while (others.length != 0 && cache.list.length < initial_batch) push(cache.list, pop(others));
      share(others);
    }
    return true;
  }

  std::uint32_t restore_page() noexcept {
    const std::uint32_t first = trimmed_pages_.pop(page_links());
    if (first == 0) return 0;
    for (std::uint32_t i = first; i < first + elements_per_page; ++i) {
      at(i).address->restore_age(page_of(first).age);
    }
    page_of(first).trimmed.store(false, std::memory_order_seq_cst);
    return first;
  }

  /// The storage is made first, so whoever reads the new end finds the elements below it.
  template <class Reserve>
  std::uint32_t grow(const Reserve& reserve) {
    std::uint32_t first = end_.load(std::memory_order_relaxed);
    do {
      if (first == first_index + pool_capacity) return 0;
      pages_.reserve(first / elements_per_page);
      elements_.reserve(Index{first});
      reserve(Index{first});
    } while (!end_.compare_exchange_weak(first, first + elements_per_page,
                                         std::memory_order_seq_cst, std::memory_order_relaxed));
    return first;
  }

  Segments<T, Index> elements_;
  Segments<Page, std::uint32_t> pages_;

  alignas(cache_line) std::array<IndexStack, index_bits> batches_;
  IndexStack trimmed_pages_;
  seam::Atomic<std::uint32_t> end_{first_index};
};

}  // namespace belfry::detail
