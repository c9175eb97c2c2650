#include <array>
#include <barrier>
#include <latch>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "support/captures.hpp"
#include "support/proc.hpp"
#include "support/service.hpp"

namespace belfry::test {
namespace {

static_assert(noexcept(std::declval<TimerService&>().stop()));

constexpr std::array both_modes{Stop::cancel_pending, Stop::run_due};

TEST(Stopping, CancelsWhatIsPendingAndDestroysEveryCallable) {
  for (const Stop mode : both_modes) {
    Count deaths = 0;
    TimerService timers;
    const TimerId id = timers.run_after(1h, [mortal = Mortal(deaths)] { forbidden(); });
    timers.run_every(1h, [mortal = Mortal(deaths)] { forbidden(); });
    timers.run_at(WallClock::time_point::max(), [mortal = Mortal(deaths)] { forbidden(); });
    timers.stop(mode);
    EXPECT_EQ(deaths, 3);
    EXPECT_EQ(timers.size(), 0U);
    EXPECT_EQ(timers.stats().cancelled, 3U);
    EXPECT_EQ(timers.cancel(id), CancelResult::gone);
  }
}

TEST(Stopping, LaterAddsGiveAnEmptyId) {
  Count deaths = 0;
  TimerService timers({.max_timers = 1});
  EXPECT_FALSE(timers.stopped());
  timers.stop();
  EXPECT_TRUE(timers.stopped());
  EXPECT_FALSE(timers.post([mortal = Mortal(deaths)] { forbidden(); }));
  EXPECT_FALSE(timers.run_at(Clock::now(), forbidden));
  EXPECT_FALSE(timers.every(1s).run_scoped(forbidden).id());
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(timers.stats().rejected, 3U);
  EXPECT_EQ(timers.stats().added, 0U);
}

TEST(Stopping, WaitsForARunningCallbackButStartsNoDueOne) {
  Gate gate;
  Count deaths = 0;
  TimerService timers({.workers = 1});
  timers.run_every(1ms, [&, mortal = Mortal(deaths)] { gate.pass(); });
  gate.await_arrival();
  timers.post([mortal = Mortal(deaths)] { forbidden(); });
  await_dispatch(timers);
  const BlockingCall stopper([&] {
    timers.stop();
    EXPECT_EQ(deaths, 2);
    EXPECT_EQ(timers.stats().runs, 1U);
  });
  eventually([&] { return timers.stopped(); });
  EXPECT_TRUE(stopper.blocks());
  gate.open();
}

TEST(Stopping, TheDestructorCancelsWhatIsDueAndWaits) {
  Gate gate;
  Count deaths = 0;
  auto timers = std::make_unique<TimerService>(Options{.workers = 1});
  block_a_worker(*timers, gate);
  timers->post([mortal = Mortal(deaths)] { forbidden(); });
  const BlockingCall destroyer([&] { timers.reset(); });
  eventually([&] { return deaths == 1; });
  EXPECT_TRUE(destroyer.blocks());
  gate.open();
}

TEST(Stopping, RunDueRunsOnceWhatIsDueAtTheCall) {
  for (const unsigned workers : {0U, 1U}) {
    Gate gate;
    Count runs = 0;
    TimerService timers({.workers = workers});
    block_a_worker(timers, gate);
    const auto count = [&] { ++runs; };
    for (int i = 0; i < 5000; ++i) timers.post(count);
    timers.run_at(WallClock::now(), count);
    timers.after(0s).slack(1h).run(count);
    timers.after(0s).every(1ns, Repeat::catch_up).run(count);
    timers.post([&] { EXPECT_FALSE(timers.post(forbidden)); });
    timers.run_after(1h, forbidden);

    BlockingCall stopper([&] { timers.stop(Stop::run_due); });
    eventually([&] { return timers.stopped(); });
    gate.open();
    stopper.join();
    EXPECT_EQ(runs, 5003);
    EXPECT_TRUE(counts_add_up(timers));
  }
}

TEST(Stopping, RunDueLeavesWhatComesDueAfterTheCall) {
  TimerService timers({.workers = 1});
  bool was_due = false;
  bool ran = false;
  timers.post([&] {
    const TimePoint deadline = Clock::now() + 5ms;
    timers.run_at(deadline, [&] { ran = true; });
    timers.stop(Stop::run_due);
    was_due = Clock::now() >= deadline;
    let_time_pass(10ms);
  });
  eventually([&] { return timers.stopped(); });
  timers.stop();
  EXPECT_TRUE(was_due || !ran);
}

TEST(Stopping, ATimerThatRunDueSparesCannotBeMovedAway) {
  Count runs = 0;
  TimerService timers({.workers = 1});
  timers.post([&] {
    const TimerId due = timers.post([&] { ++runs; });
    timers.stop(Stop::run_due);
    EXPECT_FALSE(timers.reset(due, 1h));
  });
  eventually([&] { return timers.stopped(); });
  timers.stop();
  EXPECT_EQ(runs, 1);
}

TEST(Stopping, MayComeFromAWorkersThreadLocalDestructor) {
  Count stops = 0;
  TimerService timers({.workers = 1});
  timers.post([&] {
    static thread_local const auto last_words = on_destruction([&] {
      timers.stop();
      ++stops;
    });
  });
  timers.stop(Stop::run_due);
  EXPECT_EQ(stops, 1);
}

TEST(Stopping, TheFirstCallFixesTheModeAndEveryCallWaits) {
  for (const Stop mode : both_modes) {
    Gate gate;
    Count runs = 0;
    TimerService timers({.workers = 1});
    block_a_worker(timers, gate);
    timers.post([&] { ++runs; });
    BlockingCall first([&] { timers.stop(mode); });
    eventually([&] { return timers.stopped(); });
    const Stop other = mode == Stop::run_due ? Stop::cancel_pending : Stop::run_due;
    BlockingCall second([&] { timers.stop(other); });
    EXPECT_TRUE(first.blocks());
    EXPECT_TRUE(second.blocks());
    gate.open();
    second.join();
    EXPECT_EQ(runs, mode == Stop::run_due ? 1 : 0);
  }
}

TEST(Stopping, FromACallbackDoesNotWaitForOthers) {
  Gate gate;
  std::latch returned(1);
  TimerService timers({.workers = 2});
  block_a_worker(timers, gate);
  timers.post([&] {
    timers.stop();
    returned.count_down();
  });
  returned.wait();
  EXPECT_TRUE(timers.stopped());
  gate.open();
}

TEST(Stopping, MayComeFromOnErrorOrACapturesDestructor) {
  TimerService failing({.on_error = [&](TimerId, std::exception_ptr) { failing.stop(); }});
  failing.run_every(1ms, [] { throw std::runtime_error("fatal"); });
  eventually([&] { return failing.stopped(); });

  TimerService timers;
  const auto stopping_capture = [&] { return on_destruction([&] { timers.stop(); }); };
  for (int i = 0; i < 1000; ++i) timers.run_after(1h, [capture = stopping_capture()] {});
  timers.cancel(timers.run_after(1h, [capture = stopping_capture()] {}));
  EXPECT_EQ(timers.size(), 0U);
}

TEST(Stopping, AfterACallbackDestroysTheServiceItsThreadsFinishByThemselves) {
  for (const unsigned workers : {0U, 2U}) {
    Count deaths = 0;
    auto timers = std::make_unique<TimerService>(Options{.workers = workers, .name = "orphan"});
    timers->post([&, mortal = Mortal(deaths)] { timers.reset(); });
    eventually([&] { return deaths == 1 && threads_named("orphan").empty(); });
    EXPECT_FALSE(timers);
  }
}

TEST(Stopping, TheServiceMayGoBeforeTheAddThatItWasSignalledForReturns) {
  for (int round = 0; round < repeats(300); ++round) {
    Count deaths = 0;
    std::latch signalled(1);
    auto timers = std::make_unique<TimerService>(Options{.workers = 1});
    BlockingCall adder([&, &service = *timers] {
      service.post([&, mortal = Mortal(deaths)] { signalled.count_down(); });
    });
    signalled.wait();
    timers.reset();
    ASSERT_EQ(deaths, 1);
  }
}

TEST(Stopping, RacedByFourProducersEndsEachAcceptedTimerOnce) {
  Count deaths = 0;
  int round = 0;
  std::optional<TimerService> timers(std::in_place);
  std::barrier next_round(4, [&]() noexcept {
    EXPECT_EQ(deaths.exchange(0), 32);
    EXPECT_EQ(timers->size(), 0U);
    EXPECT_EQ(timers->stats().added + timers->stats().rejected, 32U);
    timers.emplace(Options{.workers = ++round % 3 == 0 ? 1U : 0U});
  });
  on_threads(4, [&](int thread) {
    for (; round < repeats(2000); next_round.arrive_and_wait()) {
      for (int i = 0; i < 8; ++i) {
        timers->run_after(i % 2 * 1h, [mortal = Mortal(deaths)] {});
        if (thread != round % 4 || i != round / 8 % 8) continue;
        timers->stop(round / 4 % 2 == 0 ? Stop::cancel_pending : Stop::run_due);
      }
    }
  });
}

TEST(Stopping, AnAddThatItOvertakesCleansUpBeforeReturning) {
  struct SlowToStore {
    SlowToStore(Gate& held, Count& deaths) : gate(&held), mortal(deaths) {}
    SlowToStore(SlowToStore&& other) noexcept : gate(other.gate), mortal(std::move(other.mortal)) {
      gate->pass();
    }
    void operator()() const { forbidden(); }

    Gate* gate;
    Mortal mortal;
  };
  Gate gate;
  Count deaths = 0;
  TimerService timers;
  const BlockingCall adder([&] {
    const TimerId id = timers.run_after(0s, SlowToStore(gate, deaths));
    EXPECT_EQ(deaths, 1);
    EXPECT_EQ(timers.cancel(id), CancelResult::gone);
    EXPECT_EQ(timers.size(), 0U);
  });
  gate.await_arrival();
  timers.stop();
  gate.open();
}

}  // namespace
}  // namespace belfry::test
