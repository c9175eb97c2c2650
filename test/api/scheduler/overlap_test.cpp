// Moves that overlap wherever the kernel preempts them. See also process/single_step_test.cpp.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <optional>

#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

TEST(OverlappingMoves, FourThreadsThatRefreshNeverMakeATimerRunEarly) {
  constexpr Duration interval = 50ms;
  TimerService timers({.workers = 1});
  for (int round = 0; round < 30; ++round) {
    std::array<TimePoint, 4> last_calls{};
    std::atomic<TimePoint> ran_at{};
    const TimerId id = timers.run_after(interval, [&] { ran_at = Clock::now(); });
    const TimePoint end = Clock::now() + 20ms;
    on_threads(4, [&](int thread) {
      for (TimePoint now = Clock::now(); now < end && timers.refresh(id); now = Clock::now()) {
        last_calls[static_cast<std::size_t>(thread)] = now;
      }
    });
    const std::optional<Duration> remaining = timers.remaining(id);
    const TimePoint read_at = Clock::now();
    timers.cancel_and_wait(id);
    const TimePoint run = remaining ? read_at + *remaining : ran_at.load();
    EXPECT_GE(run, std::ranges::max(last_calls) + interval);
  }
}

}  // namespace
}  // namespace belfry::test
