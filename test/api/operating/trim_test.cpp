// What trim must leave alone. What it gives back is in test/core/memory/resident_test.cpp.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

class Trimming : public OnEachDriver {
 protected:
  static constexpr std::size_t spike_size = repeats(20'000);

  std::vector<TimerId> add_spike() {
    std::vector<TimerId> ids(spike_size);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      ids[i] = i % 2 == 0 ? timers().run_after(1h, forbidden) : timers().run_every(1h, forbidden);
    }
    return ids;
  }

  void cancel_all(const std::vector<TimerId>& ids) {
    for (const TimerId id : ids) ASSERT_EQ(timers().cancel(id), CancelResult::cancelled);
  }
};
BELFRY_ON_EACH_DRIVER(Trimming);

TEST_P(Trimming, HasNothingToGiveBeforeAnyTimerOrStraightAfterItself) {
  EXPECT_EQ(timers().trim(), 0U);
  cancel_all(add_spike());
  const std::size_t first = timers().trim();
  EXPECT_GT(first, spike_size * 32);
  EXPECT_LT(timers().trim(), first / 4);
}

TEST_P(Trimming, LeavesTimersOfEveryKindThatLieAmongTheDead) {
  TimerGroup group(timers());
  std::vector<TimerId> dead;
  std::vector<TimerId> pending;
  std::vector<Timer> idle;
  std::vector<Task> queued;
  const Schedule later = timers().after(1h);
  for (int i = 0; i < 4; ++i) {
    for (const TimerId id : add_spike()) dead.push_back(id);
    pending.push_back(later.run(counted()));
    pending.push_back(later.every(1h).at_most(1).in(group).run(counted()));
    pending.push_back(later.run([&](std::array<int, 10>& ten) { runs += ten[9]; },
                                std::array{0, 0, 0, 0, 0, 0, 0, 0, 0, 1}));
    idle.push_back(timers().make_timer(counted()));
    later.after(0s).via(strand.submit()).run(counted());
    queued.push_back(next_task());
  }
  cancel_all(dead);
  EXPECT_GT(timers().trim(), 0U);
  EXPECT_EQ(timers().size(), 20U);
  EXPECT_EQ(group.size(), 4U);

  for (const TimerId id : pending) EXPECT_TRUE(timers().reset(id, 1ms));
  for (Timer& timer : idle) EXPECT_TRUE(timer.arm());
  for (const Task& task : queued) task();
  await_runs(20);
  EXPECT_TRUE(counts_add_up(timers()));
}

TEST_P(Trimming, NoOldIdReachesANewTimerInMemoryThatWasGivenBack) {
  std::vector<TimerId> old;
  std::unordered_set<std::uint64_t> numbers;
  for (int round = 0; round < 3; ++round) {
    const std::vector<TimerId> ids = add_spike();
    for (const TimerId id : ids) ASSERT_TRUE(numbers.insert(id.raw()).second);
    for (const TimerId id : old) ASSERT_FALSE(timers().reset(id, 0s));
    cancel_all(ids);
    old.insert(old.end(), ids.begin(), ids.end());
    EXPECT_GT(timers().trim(), 0U);
    for (const TimerId id : old) ASSERT_EQ(timers().cancel_and_wait(id), CancelResult::gone);
  }
}

TEST_P(Trimming, AnOldTaskOrHandleReachesNoNewTimer) {
  const std::vector<TimerId> before = add_spike();
  const TimerId id = timers().after(0s).via(strand.submit()).run(forbidden);
  Timer timer = timers().make_timer(forbidden);
  const Task task = next_task();
  cancel_all(add_spike());
  cancel_all(before);
  cancel_all({id, timer.id()});
  timers().trim();
  EXPECT_FALSE(timer.arm());
  for (int i = 0; i < 3; ++i) add_spike();
  task();
  EXPECT_FALSE(timer.arm());
  timer = {};
  EXPECT_EQ(timers().size(), 3 * spike_size);
}

TEST_P(Trimming, MayBeCalledFromACallbackASubmitOrACapturesDestructor) {
  const auto trim = [&] {
    cancel_all(add_spike());
    timers().trim();
    ++runs;
  };
  const Schedule now = timers().after(0s);
  now.run(trim);
  now.via(Executor::direct()).run(trim);
  now.via([&](Task /*task*/) { trim(); }).run(forbidden);
  now.run([capture = on_destruction(trim)] {});
  await_runs(4);
  driver->run_all();
  EXPECT_TRUE(counts_add_up(timers()));
}

TEST_P(Trimming, DoesNotWaitForAStuckTimerThread) {
  const std::vector<TimerId> ids = add_spike();
  timers().after(0s).via(Executor::direct()).run(gated());
  run_into_gate();
  cancel_all(ids);
  timers().trim();
  open_gate();
  EXPECT_EQ(timers().stats().cancelled, spike_size);
}

TEST_P(Trimming, SeveralThreadsMayCallItWhileTimersComeRunAndGo) {
  std::atomic<bool> done = false;
  const auto keep_trimming = [&] {
    while (!done) {
      timers().trim();
      let_time_pass(200us);
    }
  };
  const BlockingCall first(keep_trimming);
  const BlockingCall second(keep_trimming);
  for (int round = 1; round <= repeats(10) + 1; ++round) {
    const std::vector<TimerId> ids = add_spike();
    for (int i = 0; i < 1000; ++i) timers().run_after(i * 1us, counted());
    cancel_all(ids);
    await_runs(round * 1000);
  }
  done = true;
  EXPECT_EQ(deaths, runs);
  EXPECT_TRUE(counts_add_up(timers()));
}

TEST(TrimmingAService, WorksAfterAStop) {
  TimerService timers;
  for (int i = 0; i < 20'000; ++i) timers.run_after(1h, forbidden);
  const TimerId id = timers.run_after(1h, forbidden);
  timers.stop();
  timers.trim();
  EXPECT_EQ(timers.cancel_and_wait(id), CancelResult::gone);
  EXPECT_TRUE(counts_add_up(timers));
}

}  // namespace
}  // namespace belfry::test
