#pragma once

// moodycamel::ConcurrentQueue, set up for commands.

#include <cstddef>
#include <new>

#include "os/memory.hpp"
#include "os/sanitizer.hpp"
#include "slots/key.hpp"

#ifdef BELFRY_UNDER_TSAN
#include <sanitizer/tsan_interface.h>
#endif

// The queue's standalone fences, which g++ warns that ThreadSanitizer cannot see: Command tells it.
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

/// A command as it lies in the queue. The queue hands a drained block back to its producer through
/// a release fence and an acquire fence; this shows ThreadSanitizer that same edge.
struct Command {
  explicit Command(SlotIndex index) noexcept : slot(index) {}
#ifdef BELFRY_UNDER_TSAN
  Command(const Command& other) noexcept : slot((__tsan_acquire(this), other.slot)) {}
  ~Command() { __tsan_release(this); }
#endif
  operator SlotIndex() const noexcept { return slot; }

  SlotIndex slot;
};

// NOLINTBEGIN(readability-identifier-naming): the queue's names
struct QueueTraits : moodycamel::ConcurrentQueueDefaultTraits {
  static constexpr std::size_t BLOCK_SIZE = 256;  // a kilobyte: what a lane starts with
  static constexpr std::size_t INITIAL_IMPLICIT_PRODUCER_HASH_SIZE = 0;  // tokens only

  // Whole cache lines, so that two producers never write the same one.
  static void* malloc(std::size_t bytes) noexcept {
    const std::size_t lines = (bytes + cache_line - 1) / cache_line;
    return ::operator new(lines * cache_line, std::align_val_t{cache_line}, std::nothrow);
  }
  static void free(void* memory) noexcept {
    ::operator delete(memory, std::align_val_t{cache_line});
  }
};
// NOLINTEND(readability-identifier-naming)

using ConcurrentQueue = moodycamel::ConcurrentQueue<Command, QueueTraits>;

}  // namespace belfry::detail
