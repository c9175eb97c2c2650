// Memory follows the live timers while traffic goes on, as the kernel counts it.

#include "support/memory.hpp"

#include <algorithm>
#include <barrier>
#include <cstdint>
#include <random>
#include <vector>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

class SpikeOfTimers {
 public:
  void add(Scheduler& timers) {
    for (TimerId& id : ids_) id = timers.run_after(1h, forbidden);
  }
  void shuffle() { std::ranges::shuffle(ids_, std::mt19937_64(1)); }
  void cancel(Scheduler& timers) {
    for (const TimerId id : ids_) timers.cancel(id);
  }

  static constexpr int size = 200'000;

 private:
  std::vector<TimerId> ids_ = std::vector<TimerId>(size);
};

class MemoryInTraffic : public OnEachDriver {
 protected:
  void SetUp() override {
    if (BELFRY_SANITIZED) GTEST_SKIP() << "a sanitizer's own memory would be counted";
  }

  SpikeOfTimers spike;
};
BELFRY_ON_EACH_DRIVER(MemoryInTraffic);

TEST_P(MemoryInTraffic, TrimGivesBackFourFifthsOfASpikeThoughNewTimersCameSince) {
  driver->run_for(0s);
  const std::int64_t baseline = resident_baseline();
  spike.add(timers());
  driver->run_for(0s);
  const std::int64_t peak = resident_bytes() - baseline;
  spike.shuffle();
  spike.cancel(timers());
  for (int i = 0; i < SpikeOfTimers::size / 50; ++i) timers().run_after(1h, forbidden);
  timers().trim();
  EXPECT_LE(resident_bytes() - baseline, peak / 5);
}

TEST_P(MemoryInTraffic, TrimAddsNoneWhileTheTimerThreadIsStuck) {
  timers().after(0s).via(Executor::direct()).run(gated());
  run_into_gate();
  const std::int64_t baseline = resident_baseline();
  spike.add(timers());
  const std::int64_t peak = resident_bytes() - baseline;
  for (int round = 0; round < 2; ++round) {
    spike.cancel(timers());
    const BlockingCall trim([&] { timers().trim(); });
    static_cast<void>(trim.blocks());  // the adds go on while it waits, if it does
    spike.add(timers());
  }
  EXPECT_LE(resident_bytes() - baseline, peak * 5 / 4);
  open_gate();
}

TEST(MemoryOfThreads, FollowsTheLiveTimersWhenThreadsTakeTurnsAtASpike) {
  if (BELFRY_SANITIZED) GTEST_SKIP() << "a sanitizer's own memory would be counted";
  constexpr int threads = 24;
  SpikeOfTimers spike;
  TimerLoop loop;
  std::int64_t baseline = 0;
  std::int64_t first_peak = 0;
  std::barrier turn(threads);
  // A slot whose command is still unread needs no other, so the next thread would send none.
  const auto read_all_commands = [&] {
    while (loop.next_due() == 0s) loop.run_due();
  };
  const auto take_turn = [&](int thread) {
    if (thread == 0) baseline = resident_baseline();
    spike.add(loop);
    read_all_commands();
    const std::int64_t peak = resident_bytes() - baseline;
    if (thread == 0) first_peak = peak;
    spike.cancel(loop);
    read_all_commands();
    if (thread < threads - 1) return;
    EXPECT_LE(peak, first_peak * 3 / 2) << "at the last spike";
    loop.trim();
    EXPECT_LE(resident_baseline() - baseline, first_peak / 5) << "after trim";
  };
  on_threads(threads, [&](int thread) {
    loop.cancel(loop.post(forbidden));  // what any thread costs is part of the baseline
    for (int next = 0; next <= threads; ++next) {
      turn.arrive_and_wait();
      if (next == thread) take_turn(thread);
    }
  });
}

}  // namespace
}  // namespace belfry::test
