#include "os/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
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
constexpr std::size_t smallest_mapping = std::size_t{64} << 10U;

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

std::size_t page_size() noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::size_t resident_pages(char* first, std::size_t pages) noexcept {
  std::size_t resident = 0;
  std::array<unsigned char, 256> marks{};
  for (std::size_t done = 0; done < pages; done += marks.size()) {
    const std::size_t count = std::min(pages - done, marks.size());
    if (mincore(first + done * page_size(), count * page_size(), marks.data()) != 0) return pages;
    for (std::size_t i = 0; i < count; ++i) resident += marks[i] & 1U;
  }
  return resident;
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
  munmap(memory, bytes);
}

std::size_t discard(void* memory, std::size_t bytes) noexcept {
  const std::size_t page = page_size();
  if (std::align(page, page, memory, bytes) == nullptr) return 0;
  bytes -= bytes % page;
  const std::size_t resident = resident_pages(static_cast<char*>(memory), bytes / page) * page;
  return madvise(memory, bytes, MADV_DONTNEED) == 0 ? resident : 0;
}

void populate(void* memory, std::size_t bytes) noexcept {
  if (std::align(page_size(), 1, memory, bytes) != nullptr) madvise(memory, bytes, populate_write);
}

}  // namespace belfry::detail::os
