#include "engine/wait.hpp"

namespace belfry::detail {

bool is_inside(const TimerRef& timer, ThreadId thread) noexcept {
  const State state = timer.slot.state();
  if (state.thread() == thread) return true;
  if (!timer.has_extras()) return false;
  if (timer.extras()->runner.load(std::memory_order_relaxed) == thread) return true;
  // A lease that is open after the timer's end is being closed by its borrower.
  const Lease lease = timer.block().lease();
  return timer.engine.borrower.load(std::memory_order_relaxed) == thread &&
         (lease.borrowed() || (state.is(Phase::dead) && lease.is_open()));
}

bool is_over(const TimerRef& timer) noexcept {
  return timer.slot.state().is(Phase::dead) &&
         !(timer.has_extras() && timer.block().lease().is_open());
}

[[gnu::noinline]] void wait_for_end(CallGuard& call, TimerKey key) noexcept {
  Slot& slot = call.engine.storage.slots[index_of(key)];
  if (call.engine.inert() || !slot.pin_to_wait(generation_of(key))) return;
  Pinned timer(call, key, slot);
  if (!is_inside(timer, call.thread())) wait_until(timer, [&] { return is_over(timer); });
}

}  // namespace belfry::detail
