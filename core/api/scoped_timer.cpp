#include <belfry/scheduler.hpp>
#include <belfry/scoped_timer.hpp>
#include <utility>

#include "engine/cancel.hpp"

namespace belfry {

ScopedTimer::ScopedTimer(Scheduler& scheduler, TimerId id) noexcept
    : share_(detail::share_of(*scheduler.engine())), id_(id) {}

void ScopedTimer::end() noexcept {
  detail::cancel_and_wait(share_.engine(), id_, detail::Held::yes);
}

CancelResult ScopedTimer::cancel() noexcept {
  return share_ ? detail::cancel(share_.engine(), id_) : CancelResult::gone;
}

TimerId ScopedTimer::release() noexcept {
  share_ = {};
  return std::exchange(id_, {});
}

}  // namespace belfry
