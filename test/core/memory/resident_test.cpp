// The memory that the kernel has really given. Address space that was never touched is not in it.

#include <algorithm>
#include <atomic>
#include <barrier>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "support/each_driver.hpp"
#include "support/memory.hpp"

namespace belfry::test {
namespace {

class Resident : public OnEachDriver {
 protected:
  static constexpr std::int64_t spike_size = 300'000;

  void SetUp() override {
    if (BELFRY_SANITIZED) GTEST_SKIP() << "a sanitizer's own memory would be counted";
    driver->run_for(0s);
    baseline = resident_baseline();
  }

  [[nodiscard]] std::int64_t growth() const { return resident_bytes() - baseline; }

  /// Fills `ids`, with turns for the driver as a server would give it, and returns the growth.
  std::int64_t add_spike(const std::function<TimerId(Duration)>& add) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      ids[i] = add(1h + Duration(random() % 3'600'000'000'000));
      if (i % 4096 == 0) driver->run_for(0s);
    }
    driver->run_for(0s);
    return growth();
  }

  std::function<TimerId(Duration)> one_shots() {
    return [this](Duration delay) { return timers().run_after(delay, forbidden); };
  }

  std::function<TimerId(Duration)> repeating() {
    return [this](Duration period) { return timers().run_every(period, forbidden); };
  }

  void cancel_in_random_order() {
    std::ranges::shuffle(ids, random);
    for (const TimerId id : ids) timers().cancel(id);
  }

  void expect_old_ids_to_be_gone() {
    for (int i = 0; i < 50'000; ++i) timers().run_after(1h, forbidden);
    for (const TimerId id : ids) ASSERT_EQ(timers().cancel(id), CancelResult::gone);
  }

  void expect_trim_to_give_back_a_spike(const std::function<TimerId(Duration)>& add) {
    const std::int64_t spike = add_spike(add);
    ASSERT_GT(spike, spike_size * 64);
    cancel_in_random_order();
    const std::int64_t before = growth();
    const auto said = static_cast<std::int64_t>(timers().trim());
    const std::int64_t after = growth();
    EXPECT_LE(after, spike / 5);
    EXPECT_GT(said, (before - after) * 3 / 4);
    EXPECT_LT(said, (before - after) * 4 / 3);
    expect_old_ids_to_be_gone();
  }

  std::mt19937_64 random{1};
  std::vector<TimerId> ids{spike_size};
  std::int64_t baseline = 0;
};
BELFRY_ON_EACH_DRIVER(Resident);

// The first spike also pays for what a scheduler needs only once, such as the wheel's buckets.
TEST_P(Resident, APendingOneShotTakesAtMost92Bytes) {
  const std::int64_t first = add_spike(one_shots());
  EXPECT_LE(first, spike_size * 92 + (1 << 20));
  EXPECT_LE((add_spike(one_shots()) - first) / spike_size, 92);
}

TEST_P(Resident, ARepeatingTimerThatHasRunTakesAtMost128Bytes) {
  add_spike(
      [this](Duration period) { return timers().after(0s).every(period).run([this] { ++runs; }); });
  driver->run_until([this] { return runs == spike_size; });
  EXPECT_LE(growth(), spike_size * 128);
}

TEST_P(Resident, AThreadCostsASchedulerAtMost8Kilobytes) {
  constexpr int threads = 100;
  VirtualTimers other;  // so that each thread has its stack and its own part of the heap already
  std::vector<std::int64_t> sizes;
  std::barrier measure(threads, [&]() noexcept {
    driver->run_for(0s);
    sizes.push_back(resident_baseline());
  });
  on_threads(threads, [&](int /*thread*/) {
    for (Scheduler* scheduler : {static_cast<Scheduler*>(&other), &timers()}) {
      scheduler->cancel(scheduler->run_after(1h, forbidden));
      measure.arrive_and_wait();
    }
  });
  EXPECT_LE((sizes.at(1) - sizes.at(0)) / threads, 8 * 1024);
}

TEST_P(Resident, TrimGivesBackFourFifthsOfASpikeOfOneShots) {
  expect_trim_to_give_back_a_spike(one_shots());
}

TEST_P(Resident, TrimGivesBackFourFifthsOfASpikeOfRepeatingTimers) {
  expect_trim_to_give_back_a_spike(repeating());
}

TEST_P(Resident, TrimGivesBackFourFifthsOfASpikeInHugePages) {
  restart({.huge_pages = true});
  const std::int64_t spike = add_spike(one_shots());
  cancel_in_random_order();
  timers().trim();
  EXPECT_LE(growth(), spike / 5);
}

TEST_P(Resident, TrimGivesBackFourFifthsOfASpikeThatRan) {
  const TimePoint deadline = timers().now();
  driver->as_callback([&] {
    for (TimerId& id : ids) id = timers().run_at(deadline, nothing);
  });
  const std::int64_t spike = growth();
  driver->run_all();
  timers().trim();
  EXPECT_LE(growth(), spike / 5);
}

TEST_P(Resident, TrimGivesBackFourFifthsWhileAnotherThreadKeepsAdding) {
  const std::int64_t spike = add_spike(one_shots());
  cancel_in_random_order();
  std::atomic<bool> done = false;
  Count rounds = 0;
  BlockingCall adder([&] {
    std::vector<TimerId> live(100);
    for (; !done; ++rounds) {
      for (TimerId& id : live) id = timers().run_after(1h, forbidden);
      for (const TimerId id : live) EXPECT_EQ(timers().cancel(id), CancelResult::cancelled);
    }
  });
  eventually([&] { return rounds > 0; });
  timers().trim();
  EXPECT_LE(growth(), spike / 5);
  done = true;
  adder.join();
  expect_old_ids_to_be_gone();
}

TEST_P(Resident, RepeatingTimersAfterASpikeTakeNoMoreThanTheyWouldBefore) {
  add_spike(one_shots());
  cancel_in_random_order();
  driver->run_for(0s);
  const std::int64_t before = growth();
  for (int i = 0; i < 20'000; ++i) timers().run_every(1h, forbidden);
  driver->run_for(0s);
  EXPECT_LE(growth() - before, 20'000 * 128);
}

}  // namespace
}  // namespace belfry::test
