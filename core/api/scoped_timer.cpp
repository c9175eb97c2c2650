#include <belfry/scheduler.hpp>
#include <belfry/scoped_timer.hpp>
#include <utility>

#include "engine/engine.hpp"

namespace belfry {

ScopedTimer::ScopedTimer(Scheduler& scheduler, TimerId id) noexcept
    : engine_(scheduler.engine()), id_(id) {}

ScopedTimer::ScopedTimer(ScopedTimer&& other) noexcept
    : engine_(std::move(other.engine_)), id_(std::exchange(other.id_, {})) {}

// The old timer ends last, since its callable may own either handle.
ScopedTimer& ScopedTimer::operator=(ScopedTimer&& other) noexcept {
  ScopedTimer old(std::move(other));
  std::swap(engine_, old.engine_);
  std::swap(id_, old.id_);
  return *this;
}

ScopedTimer::~ScopedTimer() {
  if (const auto engine = engine_.lock()) engine->cancel_and_wait(id_);
}

CancelResult ScopedTimer::cancel() noexcept {
  const auto engine = engine_.lock();
  return engine ? engine->cancel(id_) : CancelResult::gone;
}

TimerId ScopedTimer::release() noexcept {
  engine_.reset();
  return std::exchange(id_, {});
}

}  // namespace belfry
