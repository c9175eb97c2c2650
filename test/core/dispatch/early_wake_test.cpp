#include <ctime>

#include "core/calls.hpp"
#include "dispatch/early_wake.hpp"
#include "support/proc.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

/// How long before an inserted timer's deadline the timer thread asks to be woken. For a command
/// that it has not read yet it allows the longest lead, so `trim` first makes it catch up.
Duration lead_for(bool precise, const Options& options) {
  TimerService timers(options);
  const TimePoint deadline = Clock::now() + 1h;
  (precise ? timers.at(deadline).precise() : timers.at(deadline)).run(forbidden);
  const auto lead = [&] { return deadline.time_since_epoch() - wakeup_time_of(CLOCK_MONOTONIC); };
  timers.trim();
  eventually([&] { return lead() < detail::Lead::precise.cap; });
  return lead();
}

TEST(WakeEarly, ByDefaultWakesJustAheadAndFurtherForAPreciseTimer) {
  if (usable_cpus() == 1) GTEST_SKIP() << "a service never wakes early on one CPU";
  for (const unsigned workers : {0U, 1U}) {
    const Duration plain = lead_for(false, {.workers = workers});
    const Duration precise = lead_for(true, {.workers = workers});
    EXPECT_GT(plain, 0s);
    EXPECT_GT(precise, plain);
    EXPECT_LT(precise, 1ms);
  }
}

TEST(WakeEarly, WhenOffSleepsRightUpToTheDeadline) {
  EXPECT_EQ(lead_for(false, {.wake_early = false}), 0s);
  EXPECT_EQ(lead_for(true, {.wake_early = false}), 0s);
}

TEST(WakeEarly, NeverSpinsOnASingleCpu) {
  on_threads(1, [](int /*thread*/) {
    pin_to_one_cpu();
    EXPECT_EQ(lead_for(true, {}), 0s);
  });
}

}  // namespace
}  // namespace belfry::test
