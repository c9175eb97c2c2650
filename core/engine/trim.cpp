#include <cstdint>
#include <memory>
#include <new>

#include "engine/engine.hpp"
#include "memory/trimmer.hpp"

namespace belfry::detail {
namespace {

// The command that removes a timer from the timer queue is sent before its slot is freed. So once
// the timer thread has caught up, it has let go of the nodes of the pages that are held here, and
// will not come back to them.
//
// While the pages are held, adders have to grow the pool. So the timer thread is first asked with
// nothing held: that finds out if it is stuck, and leaves it little to do the second time.
std::size_t trim_slots(Engine& engine) {
  const std::shared_ptr<Driver> driver = engine.driver.lock();
  if (driver && !driver->catch_up()) return 0;
  Trimmer slots(engine.storage.slots);
  if (!slots.holds_a_page() || (driver && !driver->catch_up())) return 0;
  return slots.discard([&](std::uint32_t first, std::uint32_t end) {
    return engine.storage.discard_beside(first, end);
  });
}

template <class Block, class Index>
std::size_t trim_blocks(Pool<Block, Index>& blocks) {
  return Trimmer(blocks).discard([](std::uint32_t, std::uint32_t) { return 0U; });
}

}  // namespace

std::size_t trim(Engine& engine) noexcept {
  std::size_t bytes = 0;
  try {
    bytes += trim_blocks(engine.storage.blocks);
    bytes += trim_blocks(engine.storage.rare_blocks);
    bytes += trim_slots(engine);
  } catch (const std::bad_alloc&) {
    return bytes;
  }
  return bytes;
}

}  // namespace belfry::detail
