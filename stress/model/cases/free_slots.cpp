// The table's growth, and the lock-free stack over which free slots pass between threads.

#include <set>

#include "cases/search.hpp"
#include "slots/slot_table.hpp"

namespace model {
namespace {

using belfry::detail::SlotCache;
using belfry::detail::SlotIndex;
using belfry::detail::SlotTable;

void batches_between_threads() {
  SlotTable table;
  std::set<SlotIndex> taken;
  const auto borrow = [&] {
    for (int round = 0; round < 2; ++round) {
      SlotCache cache;
      const SlotIndex index = table.take(cache);
      require(taken.insert(index).second, "a slot has one owner");
      note_write(&table[index]);
      table.flush(cache);
      step();
      taken.erase(index);
      table.give(cache, index, table[index]);
      table.flush(cache);
    }
  };
  together(borrow, borrow, borrow);
}

TEST(FreeSlots, BatchesBetweenThreads) { check_at_random<batches_between_threads>(3000); }

}  // namespace
}  // namespace model
