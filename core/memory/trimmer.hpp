#pragma once

// Gives back the memory of a pool's free pages, while other threads go on using the pool.
//
// It takes the free elements for itself, as an adder might, so nobody else can be using a page that
// it holds whole. Old ids may still read one, and find it free, as zeroes say that too. The page's
// greatest generation is kept outside it, and is where all of its slots start again.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "memory/pool.hpp"

namespace belfry::detail {

template <class T, class Index>
class Trimmer {
 public:
  /// Takes every page that is wholly free. Throws std::bad_alloc, with nothing taken.
  explicit Trimmer(Pool<T, Index>& pool) : pool_(pool), held_(pool.end() / elements_per_page) {
    for (IndexStack& batches : pool_.batches_) {
      for (std::uint32_t batch = batches.pop_all(); batch != 0;) {
        const std::uint32_t next = pool_.at(batch).address->link();
        keep(pool_.batch_at(batch));
        batch = next;
      }
    }
    give_back([](Members members) { return members != whole; });
  }
  Trimmer(const Trimmer&) = delete;
  Trimmer& operator=(const Trimmer&) = delete;
  ~Trimmer() {
    give_back([](Members /*members*/) { return true; });
  }

  [[nodiscard]] bool holds_a_page() const noexcept {
    return std::ranges::find(held_, whole) != held_.end();
  }

  /// Discards the wholly free pages, and through `also(first, end)` what goes with them. Returns
  /// the number of bytes. It works downwards, so that the pool takes the lowest back first.
  template <class Also>
  std::size_t discard(const Also& also) noexcept {
    std::size_t bytes = 0;
    for (auto end = static_cast<std::uint32_t>(held_.size()); end > 0;) {
      const std::uint32_t lowest = (end - 1) / pages_at_once * pages_at_once;
      std::uint32_t first = end;
      for (; first > lowest && held_[first - 1] == whole; --first) retire(first - 1);
      bytes += pool_.elements_.discard(first * elements_per_page, end * elements_per_page);
      bytes += also(first * elements_per_page, end * elements_per_page);
      for (std::uint32_t page = end; page > first; --page) {
        held_[page - 1] = 0;
        pool_.trimmed_pages_.push((page - 1) * elements_per_page, pool_.page_links());
      }
      end = std::min(first, end - 1);
    }
    return bytes;
  }

 private:
  using Members = std::uint64_t;  // one bit for each element of a page
  static constexpr Members whole = std::numeric_limits<Members>::max();
  /// One system call discards at most this many pages, as another thread's mmap must wait for it.
  /// Calls meet at multiples of this, which are also boundaries of the system's pages. A system
  /// page that two calls shared would not be given back.
  static constexpr std::uint32_t pages_at_once = 256;

  void keep(typename Pool<T, Index>::List batch) noexcept {
    while (batch.length != 0) {
      const auto element = pool_.pop(batch);
      const auto index = static_cast<std::uint32_t>(element.index);
      if (index / elements_per_page < held_.size()) {
        held_[index / elements_per_page] |= Members{1} << index % elements_per_page;
      } else {
        pool_.give(cache_, element);
      }
    }
  }

  template <class Chosen>
  void give_back(const Chosen& chosen) noexcept {
    for (auto page = static_cast<std::uint32_t>(held_.size()); page-- > 0;) {
      if (!chosen(held_[page])) continue;
      for (Members left = std::exchange(held_[page], 0); left != 0; left &= left - 1) {
        const auto index =
            page * elements_per_page + static_cast<std::uint32_t>(std::countr_zero(left));
        pool_.give(cache_, pool_.at(index));
      }
    }
    pool_.flush(cache_);
  }

  void retire(std::uint32_t page) noexcept {
    const std::uint32_t first = page * elements_per_page;
    std::uint64_t age = 0;
    for (std::uint32_t i = first; i < first + elements_per_page; ++i)
      age = std::max(age, pool_.at(i).address->age());
    pool_.page_of(first).age = age;
    pool_.page_of(first).trimmed.store(true, std::memory_order_seq_cst);
  }

  Pool<T, Index>& pool_;
  std::vector<Members> held_;  // by page; there is no page 0
  typename Pool<T, Index>::Cache cache_;
};

}  // namespace belfry::detail
