#pragma once

#include <atomic>

#include "engine/end.hpp"

namespace belfry::detail {

/// By the timer thread: runs the user code in `use()` with the timer's executor and calendar kept
/// alive, if `wanted(state)` still holds once they are. See lease.hpp.
template <class Wanted, class Use>
bool borrow(Pinned& timer, const Wanted& wanted, const Use& use) noexcept {
  Lease lease = timer.block().lease();
  timer.engine.borrower.store(timer.call.thread(), std::memory_order_relaxed);
  if (!lease.try_borrow()) return false;
  const bool used = wanted(timer.slot.state());
  timer.call.outside([&] {
    if (used) use();
    if (lease.give_back()) close_lease(timer);
  });
  return used;
}

}  // namespace belfry::detail
