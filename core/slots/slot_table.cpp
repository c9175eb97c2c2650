#include "slots/slot_table.hpp"

#include <utility>

namespace belfry::detail {
namespace {

SlotIndex batch_at(std::uint64_t top) noexcept { return index_of(TimerKey{top}); }

std::uint64_t next_top(std::uint64_t top, SlotIndex batch) noexcept {
  return ((top >> index_bits) + 1) << index_bits | static_cast<std::uint32_t>(batch);
}

}  // namespace

bool SlotTable::refill(SlotCache& cache) {
  SlotIndex batch = std::exchange(cache.reserve, SlotIndex::none);
  if (batch == SlotIndex::none) batch = pop_batch();
  if (batch == SlotIndex::none) batch = grow();
  if (batch == SlotIndex::none) return false;
  cache.list = {batch, slots_[batch].free_link().length};
  return true;
}

void SlotTable::set_aside(SlotCache& cache) noexcept {
  push_batch(std::exchange(cache.reserve, cache.list.next));
  cache.list = {SlotIndex::none, 0};
}

void SlotTable::flush(SlotCache& cache) noexcept {
  push_batch(cache.list.next);
  push_batch(cache.reserve);
  cache = {};
}

// Releases the batch, and all that was done in its slots, to pop_batch.
void SlotTable::push_batch(SlotIndex batch) noexcept {
  if (batch == SlotIndex::none) return;
  std::uint64_t top = top_.load(std::memory_order_relaxed);
  do {
    slots_[batch].set_next_batch(batch_at(top));
  } while (!top_.compare_exchange_weak(top, next_top(top, batch), std::memory_order_release,
                                       std::memory_order_relaxed));
}

// Every read of the top acquires push_batch, as the batch that it names is read next.
SlotIndex SlotTable::pop_batch() noexcept {
  std::uint64_t top = top_.load(std::memory_order_acquire);
  while (batch_at(top) != SlotIndex::none) {
    // If the batch was taken meanwhile this is anything, but the top has changed too.
    const SlotIndex below = slots_[batch_at(top)].next_batch();
    if (top_.compare_exchange_weak(top, next_top(top, below), std::memory_order_acquire,
                                   std::memory_order_acquire)) {
      break;
    }
  }
  return batch_at(top);
}

// The storage comes first, so whoever reads the new end finds the slots below it.
SlotIndex SlotTable::grow() {
  std::uint32_t first = end_.load(std::memory_order_relaxed);
  do {
    if (first == first_index + capacity) return SlotIndex::none;
    slots_.reserve(SlotIndex{first});
    nodes_.reserve(SlotIndex{first});
  } while (!end_.compare_exchange_weak(first, first + batch_size, std::memory_order_seq_cst,
                                       std::memory_order_relaxed));

  for (std::uint32_t i = 0; i < batch_size; ++i) {
    const SlotIndex next = i + 1 < batch_size ? SlotIndex{first + i + 1} : SlotIndex::none;
    slots_[SlotIndex{first + i}].set_free_link({next, batch_size - i});
  }
  return SlotIndex{first};
}

}  // namespace belfry::detail
