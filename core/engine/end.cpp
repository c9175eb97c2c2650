#include "engine/end.hpp"

#include "engine/group.hpp"

namespace belfry::detail {
namespace {

// Releasing a stop listener waits for it if it is running on another thread. That one finds the
// timer Dying, and returns at once.
void release_extras(const TimerRef& timer, Extras& extras) noexcept {
  if (extras.rare) extras.rare->stop_listener = nullptr;
  extras.guard.reset();
  if (timer.block().lease().end_timers_hold()) close_lease(timer);
}

}  // namespace

BELFRY_HOT [[gnu::noinline]] void clean_up(Pinned& timer) noexcept {
  const CallableOps& ops = timer.ops();
  Extras* const extras = timer.extras_or_null();
  Body& body = timer.slot.body();
  if (extras != nullptr && extras->group != nullptr) extras->group->count_end();
  if (extras != nullptr || ops.destroy != nullptr) {
    timer.call.outside([&] {
      if (ops.destroy != nullptr) ops.destroy(body.callable(ops));
      if (extras != nullptr) release_extras(timer, *extras);
    });
  }
  if (ops.needs_block) {
    timer.engine.storage.give_block(timer.call.caller().caches, body.callable_block().index);
  }
}

[[gnu::noinline]] void close_lease(const TimerRef& timer) noexcept {
  Extras& extras = *timer.extras();
  Lease lease = timer.block().lease();
  if (ExecutorTarget* const executor = lease.executor()) executor->release();
  if (extras.rare) extras.rare->calendar = nullptr;
  if (extras.group != nullptr && !timer.engine.inert()) extras.group->leave(timer.index(), extras);
  lease.close();
}

}  // namespace belfry::detail
