#include "engine/trim.hpp"

#include <cstdint>
#include <new>

#include "engine/call_guard.hpp"
#include "slots/trimmer.hpp"

namespace belfry::detail {
namespace {

// A slot's last command is sent before it is freed. So once the timer thread has caught up, it has
// let go of the nodes of the pages that are held here, and will not come back to them.
std::size_t trim_slots(Engine& engine) {
  Trimmer slots(engine.storage.slots);
  const std::shared_ptr<Driver> driver = engine.driver.lock();
  if (!slots.holds_a_page() || (driver && !driver->catch_up())) return 0;
  return slots.discard([&](std::uint32_t first, std::uint32_t end) {
    return engine.storage.nodes.discard(first, end);
  });
}

std::size_t trim_blocks(Engine& engine) {
  return Trimmer(engine.storage.blocks).discard([](std::uint32_t, std::uint32_t) { return 0U; });
}

}  // namespace

std::size_t trim_storage(Engine& engine) noexcept {
  std::size_t bytes = 0;
  try {
    bytes += trim_blocks(engine);
    bytes += trim_slots(engine);
  } catch (const std::bad_alloc&) {
    return bytes;
  }
  return bytes;
}

std::size_t trim(Engine& engine) noexcept {
  const bool usable = with_call(engine, Held::yes, false, [&](CallGuard& call) {
    engine.storage.flush(call.caller().caches);
    return true;
  });
  return usable ? trim_storage(engine) : 0;
}

}  // namespace belfry::detail
