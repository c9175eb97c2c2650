#include "os/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

// A leak checker must see the pointers that callables keep in mapped memory. These are null unless
// the program has one.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __lsan_register_root_region(const void*,
                                                                                      std::size_t);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __lsan_unregister_root_region(
    const void*, std::size_t);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace belfry::detail::os {
namespace {

/// From this size on a block is a mapping of its own. calloc might clear it all at once, which is a
/// pause, and advice about its pages would outlast it.
constexpr std::size_t smallest_mapping = std::size_t{32} << 10U;

void* map(std::size_t bytes, Pages pages) noexcept {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, bytes, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);  // only advice
  if (__lsan_register_root_region != nullptr) __lsan_register_root_region(memory, bytes);
  return memory;
}

/// MADV_POPULATE_WRITE, which the headers of older C libraries lack. Linux before 5.14 refuses it.
constexpr int populate_write = 23;

/// MADV_DONTNEED_LOCKED, which also takes the pages that mlockall has locked, from Linux 5.18.
constexpr int discard_even_if_locked = 24;

std::size_t page_size() noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

/// Relaxed, and atomic only because a stale id may touch the page meanwhile.
bool holds_data(const std::byte* page, std::size_t bytes) noexcept {
  using Word [[gnu::may_alias]] = std::uint64_t;
  const auto* const words = reinterpret_cast<const Word*>(page);
  for (std::size_t i = 0; i < bytes / sizeof(Word); ++i) {
    if (__atomic_load_n(&words[i], __ATOMIC_RELAXED) != 0) return true;
  }
  return false;
}

/// Estimates how much of these pages is resident, as one that was never written is all zeroes.
/// mincore would know, but the usual hardening of a systemd service kills a process for asking.
/// Reading an untouched page costs a fault, so one page stands for several.
std::size_t bytes_in_use(const std::byte* first, std::size_t bytes, std::size_t page) noexcept {
  const std::size_t stride = std::max(page, std::size_t{64} << 10U);
  std::size_t in_use = 0;
  for (std::size_t offset = 0; offset < bytes; offset += stride) {
    if (holds_data(first + offset, page)) in_use += std::min(stride, bytes - offset);
  }
  return in_use;
}

}  // namespace

// What calloc returned is kept just in front of the aligned block.
void* allocate_zeroed(std::size_t bytes, Pages pages) noexcept {
  if (bytes >= smallest_mapping) return map(bytes, pages);
  std::size_t space = bytes + cache_line;
  void* const block = std::calloc(1, sizeof(void*) + space);
  if (block == nullptr) return nullptr;
  void* memory = static_cast<void**>(block) + 1;  // NOLINT(bugprone-multi-level-implicit-*)
  std::align(cache_line, bytes, memory, space);
  static_cast<void**>(memory)[-1] = block;
  return memory;
}

void free_zeroed(void* memory, std::size_t bytes) noexcept {
  if (memory == nullptr) return;
  if (bytes < smallest_mapping) return std::free(static_cast<void**>(memory)[-1]);
  if (__lsan_unregister_root_region != nullptr) __lsan_unregister_root_region(memory, bytes);
  if (munmap(memory, bytes) != 0) discard(memory, bytes);  // only the addresses are lost
}

std::size_t discard(void* memory, std::size_t bytes) noexcept {
  const std::size_t page = page_size();
  if (std::align(page, page, memory, bytes) == nullptr) return 0;
  bytes -= bytes % page;
  const std::size_t in_use = bytes_in_use(static_cast<std::byte*>(memory), bytes, page);
  if (madvise(memory, bytes, MADV_DONTNEED) == 0) return in_use;
  return madvise(memory, bytes, discard_even_if_locked) == 0 ? in_use : 0;
}

void populate(void* memory, std::size_t bytes) noexcept {
  if (std::align(page_size(), 1, memory, bytes) != nullptr) madvise(memory, bytes, populate_write);
}

}  // namespace belfry::detail::os
