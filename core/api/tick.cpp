#include <belfry/tick.hpp>
#include <stdexcept>

#include "engine/arm.hpp"
#include "engine/move.hpp"
#include "engine/run.hpp"

namespace belfry {

bool Tick::again(AnyDuration delay) { return again_at(detail::checked(delay)); }

bool Tick::again(AnyTime when) { return again_at(detail::checked(when)); }

bool Tick::again_at(const detail::When& when) {
  if (reusable_) return detail::arm_unless_disarmed(*engine_, detail::key_of(id_), when);
  if (!repeats_) throw std::logic_error("belfry: Tick::again needs a timer with a period");
  return detail::reset(*engine_, id_, when);
}

void Tick::stop() noexcept {
  if (reusable_) {
    detail::disarm(*engine_, detail::key_of(id_));
  } else {
    detail::make_run_last(*engine_, id_);
  }
}

}  // namespace belfry
