#include <cstdint>
#include <latch>
#include <string>

#include "support/each_driver.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

TEST_P(EveryDriver, APreciseTimerIsNeverEarly) {
  int runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  timers.every(500us).precise().at_most(20).run([&](Tick& tick) {
    EXPECT_GE(timers.now(), tick.deadline());
    ++runs;
  });
  driver.run_all();
  EXPECT_EQ(runs, 20);
}

TEST(WakingEarly, NeverStartsACallbackEarlyOrOutOfOrder) {
  for (const Options& options :
       {Options{.workers = 0}, Options{.workers = 1}, Options{.workers = 1, .wake_early = false}}) {
    TimerService timers(options);
    for (int round = 0; round < 30; ++round) {
      std::string order;
      std::latch done(2);
      const TimePoint deadline = Clock::now() + 600us;
      const auto write = [&](char letter) {
        EXPECT_GE(Clock::now(), deadline);
        order += letter;
        done.count_down();
      };
      const ScopedTimer first = timers.at(deadline).run_scoped(write, 'a');
      const ScopedTimer second = timers.at(deadline).precise().run_scoped(write, 'b');
      done.wait();
      EXPECT_EQ(order, "ab");
    }
  }
}

// The move lands at each moment of the last 200 us, while a thread may already be waiting to run
// it.
TEST(WakingEarly, ATimerCanBePostponedUpToItsDeadline) {
  for (const unsigned workers : {0U, 1U}) {
    TimerService timers({.workers = workers});
    std::uint64_t too_late = 0;
    for (Duration margin = 0us; margin < 200us; margin += 5us) {
      const TimePoint deadline = Clock::now() + 1ms;
      const TimerId id = timers.at(deadline).precise().run(nothing);
      spin_until(deadline - margin);
      too_late += timers.reset(id, 1h) ? 0U : 1U;
    }
    timers.stop(Stop::run_due);
    EXPECT_EQ(timers.stats().runs, too_late);
  }
}

}  // namespace
}  // namespace belfry::test
