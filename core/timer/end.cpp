#include "timer/end.hpp"

#include <memory>
#include <utility>

#include "os/compiler.hpp"
#include "timer/group.hpp"

namespace belfry::detail {

// Releasing a stop listener waits for it if it is running on another thread. That one finds the
// timer Ending, and returns at once.
BELFRY_HOT [[gnu::noinline]] void end_with_extras(Call& call, SlotIndex index, Slot& slot,
                                                  Block& block) noexcept {
  destroy_callable(call, slot, *block.ops());
  Extras& extras = block.extras();
  if (extras.rare) call.outside([&] { extras.rare->stop_listener = nullptr; });
  extras.guard.reset();
  for (State seen = slot.state(); seen.has(Flag::pinned); seen = slot.state()) {
    if (slot.change(seen, seen.ending(ThreadId::none).with(Flag::cut))) return;
  }
  end_unpinned(call, index, slot, block);
}

// The timer stays in its group to the last, so that a wait for the group can find it.
void end_unpinned(Call& call, SlotIndex index, Slot& slot, Block& block) noexcept {
  Extras& extras = block.extras();
  const Blocks::Element element{&block, extras.index};
  bool unlinked = true;
  call.outside([&] {
    extras.executor = {};
    extras.rare = nullptr;
    const std::shared_ptr<Group> group = std::move(extras.group);
    if (group && !call.engine.inert()) unlinked = group->leave(extras);
  });
  free_slot(call, index, slot, slot.outline());
  if (unlinked) call.engine.storage.blocks.give(call.caller().caches.blocks, element);
}

}  // namespace belfry::detail
