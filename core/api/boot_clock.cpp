#include <belfry/time.hpp>

#include "time/clocks.hpp"

namespace belfry {

BootClock::time_point BootClock::now() noexcept {
  return time_point{detail::read_system_clock(detail::ClockKind::boot).time_since_epoch()};
}

}  // namespace belfry
