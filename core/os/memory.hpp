#pragma once

#include <cstddef>

namespace belfry::detail {

inline constexpr std::size_t cache_line = 64;

namespace os {

enum class Pages { small, huge };

/// Zeroed memory on a cache line's boundary, or null. Large blocks are resident only once touched.
void* allocate_zeroed(std::size_t bytes, Pages pages) noexcept;
void free_zeroed(void* memory, std::size_t bytes) noexcept;

/// Gives the whole pages within a part of such a block back to the system, and estimates the bytes
/// that were resident. They stay readable, as zeroes.
std::size_t discard(void* memory, std::size_t bytes) noexcept;

/// As advice, makes resident and writable the pages that begin within this range.
void populate(void* memory, std::size_t bytes) noexcept;

/// Starts to fetch a cache line that this thread is about to write.
inline void prefetch(const void* address) noexcept { __builtin_prefetch(address, 1); }

/// Starts to fetch all the cache lines of an object, for writing.
template <class T>
void prefetch_whole(const T& object) noexcept {
  const auto* const bytes = reinterpret_cast<const char*>(&object);
  for (std::size_t offset = 0; offset < sizeof(T); offset += cache_line) prefetch(bytes + offset);
  prefetch(bytes + sizeof(T) - 1);
}

/// Starts to fetch a cache line for reading, as another thread may be the one to write it.
inline void prefetch_to_read(const void* address) noexcept { __builtin_prefetch(address); }

}  // namespace os
}  // namespace belfry::detail
