#include <array>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "core/calls.hpp"
#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/service.hpp"

namespace belfry::test {
namespace {

/// Ten million dead timers would take over 600 MB.
constexpr std::uint64_t memory_bound = 4U << 20U;

/// The bytes allocated while this many timers are added and then cancelled, a hundred at a time.
std::uint64_t bytes_for_churn(Scheduler& timers, AnyDuration delay, int count) {
  const std::uint64_t before = bytes_allocated();
  std::array<TimerId, 100> live;
  for (int added = 0; added < count; added += 100) {
    for (TimerId& id : live) id = timers.run_after(delay, forbidden);
    for (const TimerId id : live) timers.cancel(id);
  }
  return bytes_allocated() - before;
}

TEST(Costs, TheWatchSeesAllocationsSlotStorageAndLocks) {
  VirtualTimers timers;
  const auto big = [bytes = std::array<char, 65>()] { static_cast<void>(bytes); };
  timers.post(big);
  EXPECT_EQ(cost_of([&] { timers.post(big); }).allocations, 1U);

  const std::uint64_t before = bytes_allocated();
  for (int i = 0; i < 1000; ++i) timers.post(nothing);
  EXPECT_GE(bytes_allocated() - before, 900U * 64);

  const std::uint64_t before_mapping = bytes_allocated();
  for (int i = 0; i < 100'000; ++i) timers.post(nothing);
  EXPECT_GE(bytes_allocated() - before_mapping, 90'000U * 64);

  std::mutex mutex;
  EXPECT_EQ(cost_of([&] { const std::lock_guard lock(mutex); }).locks, 1U);
}

TEST_P(EveryDriver, APlainOneShotIsAddedMovedAndCancelledWithNoAllocationOrLock) {
  Count deaths = 0;
  std::vector<TimerId> ids(100);
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  const auto cycle = [&] {
    for (TimerId& id : ids) {
      auto callback = [mortal = Mortal(deaths), &ids, &timers] { timers.cancel(ids[0]); };
      static_assert(sizeof callback == 24);
      id = timers.run_after(1h, std::move(callback));
    }
    for (const TimerId id : ids) {
      timers.reset(id, 30min);
      timers.reset(id, timers.now() + 2h);
      timers.refresh(id);
      timers.cancel(id);
    }
    timers.cancel(timers.run_at(WallClock::time_point::max(), forbidden));
  };
  ids.resize(1000);  // so that storage never has to grow again
  cycle();
  ids.resize(100);
  for (int round = 0; round < 100; ++round) {
    driver.run_for(0s);
    const Cost cost = cost_of(cycle);
    ASSERT_EQ(cost.allocations, 0U);
    ASSERT_EQ(cost.locks, 0U);
  }
  EXPECT_EQ(deaths, 1000 + 100 * 100);
}

TEST_P(EveryDriver, MovingAndCancellingAnyTimerWithNoTokenAllocatesNothing) {
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  const TimerId id = timers.every(1h).jitter(1s).slack(1s).run(forbidden);
  const Cost cost = cost_of([&] {
    timers.reset(id, 30min);
    timers.refresh(id);
    timers.cancel(id);
  });
  EXPECT_EQ(cost.allocations, 0U);
  EXPECT_EQ(cost.locks, 0U);
}

TEST(Costs, PostingAndRunningAllocateNothing) {
  TimerLoop loop;
  const auto cycle = [&] {
    for (int i = 0; i < 100; ++i) loop.post(nothing);
    loop.run_due();
  };
  cycle();
  for (int round = 0; round < 100; ++round) ASSERT_EQ(cost_of(cycle).allocations, 0U);
  EXPECT_EQ(loop.stats().runs, 101U * 100);
}

TEST(Memory, DeadTimersDoNotPileUpWhileTheTimerThreadSleeps) {
  TimerService timers;
  EXPECT_LT(bytes_for_churn(timers, 1h, repeats(10'000'000)), memory_bound);
}

TEST(Memory, DeadTimersDoNotPileUpBehindAStuckWorkerOrTimerThread) {
  for (const unsigned workers : {0U, 1U}) {
    Gate stop_state;
    TimerService timers({.workers = workers});
    block_a_worker(timers, stop_state);
    EXPECT_LT(bytes_for_churn(timers, 0s, repeats(1'000'000)), memory_bound);
    stop_state.open();
  }
}

TEST(Memory, SlotsComeBackFromThreadsThatOnlyCancel) {
  TimerService timers;
  std::vector<TimerId> ids(2000);
  const std::uint64_t before = bytes_allocated();
  for (int wave = 0; wave < 50; ++wave) {
    for (TimerId& id : ids) id = timers.run_after(1h, forbidden);
    on_threads(1, [&](int /*thread*/) {
      for (const TimerId id : ids) timers.cancel(id);
    });
  }
  EXPECT_LT(bytes_allocated() - before, memory_bound);
}

}  // namespace
}  // namespace belfry::test
