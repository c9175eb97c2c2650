// RapidCheck draws the sequences, and shrinks one that fails. RC_PARAMS sets its seed and counts.

#include <rapidcheck.h>

#include <algorithm>
#include <array>
#include <ostream>

#include "reference/step.hpp"
#include "seam/step.hpp"
#include "support/random.hpp"
#include "support/watchdog.hpp"

namespace stress {

// `belfry_stepping` is linked for its tiny budgets alone.
void between_steps() noexcept {}

std::ostream& operator<<(std::ostream& out, const Step& step) {
  return out << static_cast<int>(step.kind) << '/' << step.magnitude << '/' << step.details;
}

namespace {

using Kind = Step::Kind;

/// Most steps are near one magnitude, so that their timers meet.
rc::Gen<Step> any_step(int usual_magnitude) {
  static constexpr std::array kinds{Kind::add,
                                    Kind::add,
                                    Kind::add,
                                    Kind::add_scheduled,
                                    Kind::add_scheduled,
                                    Kind::add_repeating,
                                    Kind::add_repeating,
                                    Kind::add_calendar,
                                    Kind::make_timer,
                                    Kind::sleep,
                                    Kind::cancel,
                                    Kind::reset,
                                    Kind::reset,
                                    Kind::refresh,
                                    Kind::set_interval,
                                    Kind::arm,
                                    Kind::arm,
                                    Kind::arm,
                                    Kind::disarm,
                                    Kind::request_stop,
                                    Kind::close_group,
                                    Kind::inspect,
                                    Kind::trim,
                                    Kind::stall,
                                    Kind::expire_guard,
                                    Kind::use_task,
                                    Kind::use_task,
                                    Kind::advance,
                                    Kind::advance,
                                    Kind::advance,
                                    Kind::advance_to_next,
                                    Kind::advance_to_next,
                                    Kind::suspend,
                                    Kind::step_wall_clock,
                                    Kind::step_wall_clock};
  const auto bits = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
  return rc::gen::map(rc::gen::noShrink(bits), [usual_magnitude](std::uint64_t seed) {
    Random random(seed);
    const int magnitude = random.one_in(4) ? random.below(Step::max_magnitude + 1)
                                           : std::max(usual_magnitude - random.below(4), 0);
    return Step{kinds[random.below(kinds.size())], magnitude, random.below(UINT32_MAX)};
  });
}

void agrees_with_the_model() {
  heartbeat();
  const auto evenly = [](int end) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, end));
  };
  const int usual_magnitude = evenly(Step::max_magnitude + 1);
  const std::size_t max_timers = evenly(8) == 7 ? 5 : 0;
  const auto steps = *rc::gen::container<std::vector<Step>>(any_step(usual_magnitude));
  if (const auto difference = find_difference(steps, max_timers)) RC_FAIL(*difference);
}

}  // namespace
}  // namespace stress

int main() {
  const stress::Watchdog watchdog;
  return rc::check("VirtualTimers agrees with sorted maps", stress::agrees_with_the_model) ? 0 : 1;
}
