#include "os/memory.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

namespace belfry::detail::os {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

void ask_for_huge_pages(void* memory, std::size_t bytes) noexcept {
  if (std::align(huge_page, huge_page, memory, bytes) == nullptr) return;
  madvise(memory, bytes - bytes % huge_page, MADV_HUGEPAGE);  // only advice: it may be refused
}

}  // namespace

// calloc rather than mmap, so that leak checkers see the pointers that callables keep in a slot.
// What calloc returned is kept just in front of the aligned block.
void* allocate_zeroed(std::size_t bytes, Use use) noexcept {
  std::size_t space = bytes + cache_line;
  void* const block = std::calloc(1, sizeof(void*) + space);
  if (block == nullptr) return nullptr;
  void* memory = static_cast<void**>(block) + 1;  // NOLINT(bugprone-multi-level-implicit-*)
  std::align(cache_line, bytes, memory, space);
  static_cast<void**>(memory)[-1] = block;
  if (use == Use::dense) ask_for_huge_pages(memory, bytes);
  return memory;
}

void free_zeroed(void* memory) noexcept {
  if (memory != nullptr) std::free(static_cast<void**>(memory)[-1]);
}

}  // namespace belfry::detail::os
