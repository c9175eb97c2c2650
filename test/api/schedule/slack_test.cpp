#include <latch>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

/// 500 timers, a millisecond apart, need five wake-ups and a few for the adds. A slow machine needs
/// fewer.
constexpr unsigned most_wakeups = 12;

void add_500_with_slack(Scheduler& timers, std::latch& done) {
  const TimePoint first = Clock::now() + 20ms;
  for (int i = 0; i < 500; ++i) {
    timers.at(first + i * 1ms).slack(100ms).run([&done, deadline = first + i * 1ms] {
      EXPECT_GE(Clock::now(), deadline);
      done.count_down();
    });
  }
}

TEST(Slack, MergesTheWakeupsOfAService) {
  std::latch done(500);
  TimerService timers;
  add_500_with_slack(timers, done);
  done.wait();
  EXPECT_LE(timers.stats().wakeups, most_wakeups);
}

TEST(Slack, MergesTheWakeupsOfALoop) {
  std::latch done(500);
  TimerLoop loop;
  add_500_with_slack(loop, done);
  unsigned wakeups = 0;
  for (; !done.try_wait() && is_readable(loop.fd(), -1); ++wakeups) loop.run_due();
  EXPECT_LE(wakeups, most_wakeups);
}

TEST(Slack, IsNeverExceededAndDelaysNoOtherTimer) {
  TimerLoop loop;
  loop.after(1h).slack(1h).run(forbidden);
  EXPECT_LE(loop.next_due(), 2h);
  EXPECT_GT(loop.next_due(), 100min);
  loop.run_after(90min, forbidden);
  EXPECT_LE(loop.next_due(), 90min);
}

TEST_P(EveryDriver, ATimerWithSlackSharesAnEarlierWakeup) {
  Count runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  driver.timers().after(1ms).slack(1h).run([&] { ++runs; });
  driver.run_for(2ms);
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace belfry::test
