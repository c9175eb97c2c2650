#include "engine/wait.hpp"

namespace belfry::detail {

bool is_inside(const TimerRef& timer, ThreadId thread) noexcept {
  if (timer.slot.state().thread() == thread) return true;
  if (!timer.has_extras()) return false;
  if (timer.extras()->runner.load(std::memory_order_relaxed) == thread) return true;
  // In this order, the borrow's acquire brings its borrower's name.
  return timer.block().lease().borrowed() &&
         timer.engine.borrower.load(std::memory_order_relaxed) == thread;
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
