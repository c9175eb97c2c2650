#include "engine/draft.hpp"

#include <string>

namespace belfry::detail {

[[gnu::noinline]] void refuse_at_limit(const Engine& engine) {
  const std::size_t limit = engine.admission.limit();
  if (limit != 0 && limit <= pool_capacity) {
    throw TooManyTimers("belfry: Options::max_timers (" + std::to_string(limit) + ") is reached");
  }
  throw TooManyTimers("belfry: the built-in limit of " + std::to_string(pool_capacity) +
                      " timers is reached");
}

[[gnu::noinline]] void Draft::abandon(Engine& engine, Caches& caches, TimerKey key,
                                      BlockIndex extras, BlockIndex callable,
                                      BlockIndex interval) noexcept {
  Storage& storage = engine.storage;
  if (extras != BlockIndex::none) std::destroy_at(&storage.blocks[extras].extras());
  for (const BlockIndex block : {extras, callable, interval}) storage.give_block(caches, block);
  storage.slots.give(caches.slots, index_of(key), storage.slots[index_of(key)]);
  engine.admission.leave();
}

}  // namespace belfry::detail
