#include <belfry/scheduler.hpp>
#include <belfry/timer_group.hpp>
#include <utility>

#include "engine/group.hpp"

namespace belfry {
namespace {

using Wait = detail::Group::Wait;

// A member's destructor may destroy the handle, so this has its own references.
std::size_t close_group(const detail::Share& share, const std::shared_ptr<detail::Group>& handle,
                        Wait wait) noexcept {
  if (!share) return 0;
  const std::shared_ptr<detail::Group> group = handle;  // NOLINT(performance-unnecessary-copy-*)
  return with_call(share.engine(), detail::Held::no, std::size_t{0},
                   [&](detail::CallGuard& call) { return group->close(call, wait); });
}

}  // namespace

TimerGroup::TimerGroup(Scheduler& scheduler)
    : share_(detail::share_of(*scheduler.engine())),
      group_(detail::Group::make(*scheduler.engine())) {}

// The old group ends last, since a member's callable may own either handle.
TimerGroup& TimerGroup::operator=(TimerGroup&& other) noexcept {
  TimerGroup old(std::move(other));
  std::swap(share_, old.share_);
  std::swap(group_, old.group_);
  return *this;
}

TimerGroup::~TimerGroup() { close_and_wait(); }

std::size_t TimerGroup::close() noexcept { return close_group(share_, group_, Wait::no); }

std::size_t TimerGroup::close_and_wait() noexcept { return close_group(share_, group_, Wait::yes); }

std::size_t TimerGroup::size() const noexcept {
  return share_ && !share_.engine().inert() ? group_->size() : 0;
}

}  // namespace belfry
