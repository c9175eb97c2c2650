#include "timer/end.hpp"

#include <memory>
#include <utility>

#include "os/compiler.hpp"
#include "timer/group.hpp"

namespace belfry::detail {
namespace {

// This waits for the listener if it is running on another thread. That one finds the timer Ending,
// and returns at once.
void stop_listening(Call& call, RareExtras& rare) noexcept {
  if (rare.listener_ops != nullptr)
    call.outside([&] { rare.listener_ops->destroy(rare.listener.data()); });
}

}  // namespace

BELFRY_HOT [[gnu::noinline]] void end_with_extras(Call& call, SlotIndex index, Slot& slot,
                                                  Block& block) noexcept {
  destroy_callable(call, slot, *block.ops());
  Extras& extras = block.extras();
  if (RareBlock* const rare = block.rare()) stop_listening(call, rare->extras());
  extras.guard.reset();
  for (State seen = slot.state(); seen.has(Flag::pinned); seen = slot.state()) {
    if (slot.change(seen, seen.ending(ThreadId::none).with(Flag::left_to_pinner))) return;
  }
  end_unpinned(call, index, slot, block);
}

// The timer stays in its group to the last, so that a wait for the group can find it.
void end_unpinned(Call& call, SlotIndex index, Slot& slot, Block& block) noexcept {
  assert(slot.state().is(Phase::ending) && !slot.state().has(Flag::pinned));
  Extras& extras = block.extras();
  RareBlock* const rare = block.rare();
  const Blocks::Element element{&block, extras.index};
  bool unlinked = true;
  if (extras.executor || rare != nullptr || extras.group) {
    call.outside([&] {
      extras.executor = {};
      if (rare != nullptr) rare->extras().calendar = nullptr;
      const std::shared_ptr<Group> group = std::move(extras.group);
      if (group && !call.engine.inert()) unlinked = group->leave(extras);
    });
  }
  free_slot(call, index, slot, slot.outline());
  Storage& storage = call.engine.storage;
  Caches& caches = call.caller().caches;
  if (rare != nullptr) storage.rare_blocks.give(caches.rare_blocks, {rare, rare->extras().index});
  if (unlinked) storage.blocks.give(caches.blocks, element);
}

}  // namespace belfry::detail
