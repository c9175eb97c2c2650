#include "operations/end.hpp"

#include <memory>
#include <utility>

#include "operations/group.hpp"
#include "os/compiler.hpp"

namespace belfry::detail {
namespace {

// This waits for the listener if it is running on another thread. That one finds the timer Ending,
// and returns at once.
void stop_listening(EngineGuard& guard, RareExtras& rare) noexcept {
  if (rare.listener_ops != nullptr)
    guard.call_user_code([&] { rare.listener_ops->destroy(rare.listener.data()); });
}

}  // namespace

BELFRY_HOT [[gnu::noinline]] void end_with_extras(EngineGuard& guard, SlotIndex index, Slot& slot,
                                                  Block& block) noexcept {
  destroy_callable(guard, slot, *block.ops());
  Extras& extras = block.extras();
  if (RareBlock* const rare = block.rare()) stop_listening(guard, rare->extras());
  extras.lifetime_guard.reset();
  for (State seen = slot.state(); seen.has(Flag::pinned); seen = slot.state()) {
    if (slot.try_transition(seen, seen.ending(ThreadId::none).with(Flag::left_to_pinner))) return;
  }
  end_unpinned(guard, index, slot, block);
}

// The timer stays in its group to the last, so that a wait for the group can find it.
void end_unpinned(EngineGuard& guard, SlotIndex index, Slot& slot, Block& block) noexcept {
  assert(slot.state().is(Phase::ending) && !slot.state().has(Flag::pinned));
  Extras& extras = block.extras();
  RareBlock* const rare = block.rare();
  const Blocks::Element element{&block, extras.index};
  bool unlinked = true;
  if (extras.executor || rare != nullptr || extras.group) {
    guard.call_user_code([&] {
      extras.executor = {};
      if (rare != nullptr) rare->extras().calendar = nullptr;
      const std::shared_ptr<Group> group = std::move(extras.group);
      if (group && !guard.engine.in_forked_child()) unlinked = group->leave(extras);
    });
  }
  free_slot(guard, index, slot, slot.state_without_deadline());
  Storage& storage = guard.engine.storage;
  Caches& caches = guard.thread_state().caches;
  if (rare != nullptr) storage.rare_blocks.give(caches.rare_blocks, {rare, rare->extras().index});
  if (unlinked) storage.blocks.give(caches.blocks, element);
}

}  // namespace belfry::detail
