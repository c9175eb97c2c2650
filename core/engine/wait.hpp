#pragma once

// Waiting for a timer's run or its end.

#include "engine/pinned.hpp"

namespace belfry::detail {

/// Whether this thread is in the timer's run, its submit or its destruction, and so must not wait
/// for it. The timer records that, and not the thread, since user code may change threads.
[[nodiscard]] bool is_inside(const TimerRef& timer, ThreadId thread) noexcept;

/// Whether its callable is destroyed, and its lease closed.
[[nodiscard]] bool is_over(const TimerRef& timer) noexcept;

/// Sleeps until `done()`. False if the steady clock reaches `limit` first.
template <class Done>
bool wait_until(Pinned& timer, const Done& done, Instant limit = never) noexcept {
  bool result = done();
  if (result) return true;
  timer.call.outside([&] {
    result = timer.engine.waiters.wait([&] { return timer.slot.mark_waiter(), done(); }, limit);
  });
  return result;
}

/// Returns when a cancelled timer is over, or at once from inside it.
void wait_for_end(CallGuard& call, TimerKey key) noexcept;

}  // namespace belfry::detail
