#pragma once

#include <cstddef>

namespace belfry::detail {

inline constexpr std::size_t cache_line = 64;

namespace os {

/// Dense arrays fill from the front, so huge pages waste little and save most page faults.
enum class Use { dense, sparse };

/// Zeroed memory on a cache line's boundary, or null. Large blocks are resident only once touched.
void* allocate_zeroed(std::size_t bytes, Use use) noexcept;
void free_zeroed(void* memory) noexcept;

/// Starts to fetch a cache line that this thread is about to write.
inline void prefetch(const void* address) noexcept { __builtin_prefetch(address, 1); }

}  // namespace os
}  // namespace belfry::detail
