#include <belfry/timer.hpp>
#include <utility>

#include "engine/arm.hpp"
#include "engine/move.hpp"

// A run may destroy the handle as soon as it is armed, so each call passes copies of its members.
namespace belfry {

using detail::key_of;
using detail::Origin;

// The old timer ends last, since its callable may own either handle.
Timer& Timer::operator=(Timer&& other) noexcept {
  Timer old(std::move(other));
  std::swap(share_, old.share_);
  std::swap(id_, old.id_);
  std::swap(first_, old.first_);
  std::swap(resolution_, old.resolution_);
  return *this;
}

Timer::~Timer() {
  if (id_) detail::release_timer(share_.engine(), key_of(id_));
}

bool Timer::arm() {
  return id_ && detail::arm(share_.engine(), key_of(id_), first_, resolution_, Origin::past_time);
}

bool Timer::arm(AnyDuration delay) {
  const detail::When when = detail::checked(delay);
  return id_ && detail::arm(share_.engine(), key_of(id_), when, resolution_, Origin::call);
}

bool Timer::arm(AnyTime when) {
  const detail::When time = detail::checked(when);
  return id_ && detail::arm(share_.engine(), key_of(id_), time, {}, Origin::call);
}

CancelResult Timer::disarm() noexcept {
  return id_ ? detail::disarm(share_.engine(), key_of(id_)) : CancelResult::gone;
}

CancelResult Timer::disarm_and_wait() noexcept {
  return id_ ? detail::disarm_and_wait(share_.engine(), key_of(id_)) : CancelResult::gone;
}

std::optional<Duration> Timer::remaining() const noexcept {
  return id_ ? detail::remaining(share_.engine(), id_) : std::nullopt;
}

}  // namespace belfry
