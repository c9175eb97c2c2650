#include <atomic>
#include <cstdint>
#include <thread>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

using SharedTimer = OnEachDriver;
BELFRY_ON_EACH_DRIVER(SharedTimer);

// Each thread waits for a run that has seen its request, so a lost arm is a hang.
TEST_P(SharedTimer, EveryArmIsFollowedByARunThatSeesWhatCameBeforeIt) {
  std::atomic<int> asked = 0;
  std::atomic<int> served = 0;
  Count finished = 0;
  Timer timer = timers().make_timer([&] { served = asked.load(std::memory_order_relaxed); });
  const BlockingCall running([&] {
    driver->run_until([&] {
      std::this_thread::yield();
      return finished == 3;
    });
  });
  on_threads(3, [&](int /*thread*/) {
    for (int i = 0; i < repeats(1000); ++i) {
      const int request = asked.fetch_add(1, std::memory_order_relaxed) + 1;
      EXPECT_TRUE(timer.arm());
      eventually([&] { return served >= request; });
    }
    ++finished;
  });
}

TEST(SharedTimerOnAService, AnArmPublishesPlainWritesAndDisarmAndWaitCollectsThem) {
  int value = 0;
  int seen = 0;
  TimerService timers({.workers = 2});
  Timer timer = timers.make_timer([&] { seen = value; });
  for (int round = 1; round <= repeats(20'000); ++round) {
    const int before = seen;
    value = round;
    timer.arm();
    spin_until(Clock::now() + round % 64 * 300ns);
    const bool ran = timer.disarm_and_wait() != CancelResult::cancelled;
    ASSERT_EQ(seen, ran ? round : before);
  }
}

TEST(SharedTimerOnAService, TheNextRunWaitsForThisOneThoughWorkersAreIdle) {
  Gate gate;
  Count runs = 0;
  TimerService timers({.workers = 3});
  Timer timer = timers.make_timer([&] {
    ++runs;
    gate.pass();
  });
  timer.arm();
  gate.await_arrival();
  timer.arm();
  await_dispatch(timers);
  EXPECT_EQ(runs, 1);
  gate.open();
  eventually([&] { return runs == 2; });
}

void call_a_member(Scheduler& timers, Timer& timer, int choice) {
  switch (choice % 8) {
    case 0:
      timer.disarm();
      break;
    case 1:
      timer.disarm_and_wait();
      break;
    case 2:
      EXPECT_LE(timer.remaining(), 1h);
      break;
    case 3:
      timers.reset(timer.id(), 1h);
      break;
    case 4:
      EXPECT_TRUE(timer.arm(timers.now()));
      break;
    default:
      EXPECT_TRUE(timer.arm(choice % 5 * 1us));
  }
}

TEST(SharedTimerOnAService, AnyThreadsMayCallItsMembersAtOnceAndRunsNeverOverlap) {
  Count inside = 0;
  std::uint64_t runs = 0;
  TimerService timers({.workers = 3});
  Timer timer = timers.every(5us).make_timer([&] {
    EXPECT_EQ(++inside, 1);
    ++runs;
    --inside;
  });
  on_threads(4, [&](int thread) {
    for (int i = 0; i < repeats(20'000) || timers.stats().runs < 20; ++i) {
      call_a_member(timers, timer, i * (2 * thread + 1));
      if (i % 500 == 499) let_time_pass(50us);
    }
  });
  timer.disarm_and_wait();
  EXPECT_EQ(timers.stats().runs, runs);
  EXPECT_EQ(timers.size(), 1U);
}

}  // namespace
}  // namespace belfry::test
