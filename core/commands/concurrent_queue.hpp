#pragma once

// moodycamel::ConcurrentQueue, set up for commands.

#include <cstddef>
#include <cstdint>
#include <new>

#include "os/compiler.hpp"
#include "os/memory.hpp"
#include "slot/key.hpp"

#ifdef BELFRY_UNDER_TSAN
#include <sanitizer/tsan_interface.h>
#endif

// g++ warns that ThreadSanitizer cannot see the queue's standalone fences. Command, below, shows it
// the ordering that they give.
#pragma GCC diagnostic push
#if defined(__SANITIZE_THREAD__) && !defined(__clang__) && __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wtsan"
#endif
#if __has_include(<concurrentqueue.h>)
#include <concurrentqueue.h>
#else
#include <moodycamel/concurrentqueue.h>
#endif
#pragma GCC diagnostic pop

namespace belfry::detail {

inline constexpr std::size_t commands_in_block = 256;  // a kilobyte: a starter queue's size

/// A command as it lies in the queue. The queue hands a drained block back to its producer through
/// a release and an acquire fence; this shows ThreadSanitizer that same edge, from the block's last
/// command to the first of its next use.
struct Command {
  SlotIndex slot;
#ifdef BELFRY_UNDER_TSAN
  bool first_in_block;

  Command(SlotIndex index, std::uint64_t sent_before) noexcept
      : slot(index), first_in_block(sent_before % commands_in_block == 0) {}
  // The queue calls a constructor that may throw before it rewrites the block's entry in its index,
  // which the same edge guards. It would call any other too late.
  Command(const Command& other) noexcept(false) {
    if (other.first_in_block) __tsan_acquire(this + commands_in_block - 1);
    slot = other.slot;
    first_in_block = other.first_in_block;
  }
  ~Command() { __tsan_release(this); }
#else
  Command(SlotIndex index, std::uint64_t /*sent_before*/) noexcept : slot(index) {}
#endif
  operator SlotIndex() const noexcept { return slot; }
};

// NOLINTBEGIN(readability-identifier-naming): the queue's names
struct QueueTraits : moodycamel::ConcurrentQueueDefaultTraits {
  static constexpr std::size_t BLOCK_SIZE = commands_in_block;
  static constexpr std::size_t INITIAL_IMPLICIT_PRODUCER_HASH_SIZE = 0;  // tokens only

  // Allocations are whole cache lines, so that two producers never write the same one. The first
  // line holds the size.
  static void* malloc(std::size_t bytes) noexcept {
    const std::size_t size = (bytes + 2 * cache_line - 1) / cache_line * cache_line;
    void* const memory = os::allocate_zeroed(size, os::Pages::small);
    if (memory == nullptr) return nullptr;
    new (memory) std::size_t(size);
    return static_cast<std::byte*>(memory) + cache_line;
  }
  static void free(void* block) noexcept {
    if (block == nullptr) return;
    void* const memory = static_cast<std::byte*>(block) - cache_line;
    os::free_zeroed(memory, *static_cast<std::size_t*>(memory));
  }
};
// NOLINTEND(readability-identifier-naming)

using ConcurrentQueue = moodycamel::ConcurrentQueue<Command, QueueTraits>;

}  // namespace belfry::detail
