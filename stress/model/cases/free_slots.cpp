// The pool's growth, and the lock-free stack over which free slots pass between threads.

#include <set>

#include "cases/search.hpp"
#include "slot/storage.hpp"

namespace model {
namespace {

using belfry::detail::Caches;
using belfry::detail::SlotIndex;
using belfry::detail::Storage;

void batches_between_threads() {
  Storage storage(belfry::detail::os::Pages::small);
  std::set<SlotIndex> taken;
  const auto borrow = [&] {
    for (int round = 0; round < 2; ++round) {
      Caches caches;
      const auto slot = storage.take_slot(caches);
      require(taken.insert(slot.index).second, "a slot has one owner");
      note_write(slot.address);
      storage.flush(caches);
      step();
      taken.erase(slot.index);
      storage.slots.give(caches.slots, slot);
      storage.flush(caches);
    }
  };
  together(borrow, borrow, borrow);
}

TEST(FreeSlots, BatchesBetweenThreads) { check_at_random<batches_between_threads>(1500); }

}  // namespace
}  // namespace model
