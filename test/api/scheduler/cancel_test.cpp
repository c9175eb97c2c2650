#include <cstddef>
#include <latch>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/service.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

static_assert(noexcept(std::declval<Scheduler&>().cancel(TimerId{})));
static_assert(noexcept(std::declval<Scheduler&>().cancel_and_wait(TimerId{})));

TEST_P(EveryDriver, CancelFromAnyThreadDestroysTheCallableInsideTheCall) {
  Count deaths = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  driver.as_callback([&] {
    const TimerId id = timers.run_after(1ms, [mortal = Mortal(deaths)] { forbidden(); });
    on_threads(1, [&](int /*thread*/) {
      EXPECT_EQ(timers.cancel(id), CancelResult::cancelled);
      EXPECT_EQ(deaths, 1);
    });
    EXPECT_EQ(timers.cancel(id), CancelResult::gone);
    EXPECT_EQ(timers.cancel_and_wait(timers.run_every(1ms, forbidden)), CancelResult::cancelled);
  });
  driver.run_for(2ms);
  EXPECT_EQ(deaths, 1);
}

TEST_P(EveryDriver, CancelAfterTheRunSaysGone) {
  const auto made = make_driver();
  Driver& driver = *made;
  const TimerId id = driver.timers().post(nothing);
  driver.run_all();
  EXPECT_EQ(driver.timers().cancel(id), CancelResult::gone);
  EXPECT_EQ(driver.timers().cancel_and_wait(id), CancelResult::gone);
}

TEST_P(EveryDriver, ATimerCancelsAnotherOfTheSameBatch) {
  TimerId second;
  std::optional<CancelResult> result;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  driver.as_callback([&] {
    const TimePoint deadline = timers.now() + 1ms;
    timers.run_at(deadline, [&] { result = timers.cancel(second); });
    second = timers.run_at(deadline, forbidden);
  });
  driver.run_all();
  EXPECT_EQ(result, CancelResult::cancelled);
}

TEST_P(EveryDriver, ATimerThatCancelsItselfKeepsItsCapturesToTheEndOfTheRun) {
  Count deaths = 0;
  std::string read;
  int runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  timers.run_every(1ms, [&, text = std::string(100, 'x'), mortal = Mortal(deaths)](Tick& tick) {
    if (++runs < 3) return;
    EXPECT_EQ(timers.cancel(tick.id()), CancelResult::running);
    EXPECT_EQ(deaths, 0);
    read = text;
  });
  driver.run_all();
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(read, std::string(100, 'x'));
  EXPECT_EQ(deaths, 1);
}

TEST_P(EveryDriver, CancellingTwiceCountsOnce) {
  std::vector<TimerId> others;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  driver.as_callback([&] {
    const TimePoint deadline = timers.now() + 1ms;
    timers.run_at(deadline, [&] {
      for (const TimerId id : others) {
        EXPECT_EQ(timers.cancel(id), CancelResult::cancelled);
        EXPECT_EQ(timers.cancel(id), CancelResult::gone);
      }
    });
    for (int i = 0; i < 10; ++i) others.push_back(timers.run_at(deadline, forbidden));
  });
  driver.run_all();
  EXPECT_EQ(timers.size(), 0U);
  EXPECT_EQ(timers.stats().cancelled, 10U);
  EXPECT_TRUE(counts_add_up(timers));
}

TEST_P(EveryDriver, CancelAndWaitDoesNotWaitForItsOwnStack) {
  TimerId id;
  std::vector<CancelResult> results;
  std::function<void()> wait_for_self;
  const auto made =
      make_driver({.on_error = [&](TimerId, std::exception_ptr) { wait_for_self(); }});
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  wait_for_self = [&] { results.push_back(timers.cancel_and_wait(id)); };

  std::shared_ptr<void> owner = on_destruction(wait_for_self);
  driver.as_callback([&] {
    id = timers.every(1ms).guard(owner).run([&, capture = on_destruction(wait_for_self)] {
      owner.reset();
      wait_for_self();
      throw std::runtime_error("for on_error");
    });
  });
  driver.run_all();
  // The callback, on_error, the guard's release and the capture's destructor.
  EXPECT_EQ(results, (std::vector{CancelResult::running, CancelResult::running,
                                  CancelResult::running, CancelResult::gone}));
}

TEST(Cancelling, ADueTimerBehindABlockedWorkerNeverRuns) {
  Gate gate;
  TimerService timers({.workers = 1});
  block_a_worker(timers, gate);
  const TimerId id = timers.post(forbidden);
  await_dispatch(timers);
  EXPECT_EQ(timers.cancel(id), CancelResult::cancelled);
  gate.open();
  timers.stop(Stop::run_due);
}

TEST(Cancelling, DuringARunSaysRunningAtOnceAndMakesItTheLast) {
  Gate gate;
  Count runs = 0;
  TimerService timers;
  const TimerId id = timers.run_every(1ms, [&] {
    ++runs;
    gate.pass();
  });
  gate.await_arrival();
  EXPECT_EQ(timers.cancel(id), CancelResult::running);
  EXPECT_EQ(timers.cancel(id), CancelResult::running);
  EXPECT_FALSE(timers.reset(id, 0s));
  gate.open();
  eventually([&] { return timers.size() == 0; });
  EXPECT_EQ(runs, 1);
}

TEST(Cancelling, AOneShotInItsRunSaysRunning) {
  Gate gate;
  TimerService timers;
  EXPECT_EQ(timers.cancel(block_a_worker(timers, gate)), CancelResult::running);
  gate.open();
}

TEST(Cancelling, AOneShotIsEitherCancelledOrRun) {
  constexpr int count = repeats(20'000);
  std::vector<int> outcomes(count);
  TimerService timers;
  on_threads(2, [&](int thread) {
    for (int i = thread; i < count; i += 2) {
      int& outcome = outcomes[static_cast<std::size_t>(i)];
      const TimerId id = timers.post([&outcome] { ++outcome; });
      spin_until(Clock::now() + i % 64 * 500ns);
      if (timers.cancel(id) == CancelResult::cancelled) ++outcome;
    }
  });
  timers.stop();
  EXPECT_EQ(outcomes, std::vector<int>(count, 1));
}

TEST(CancelAndWait, WaitsForTheRunWhichCannotRearmItself) {
  Gate gate;
  Count deaths = 0;
  int runs = 0;
  TimerService timers;
  const TimerId id = timers.run_every(1ms, [&, mortal = Mortal(deaths)](Tick& tick) {
    gate.pass();
    EXPECT_FALSE(tick.again(0s));
    ++runs;
  });
  gate.await_arrival();
  const BlockingCall waiter([&] {
    EXPECT_EQ(timers.cancel_and_wait(id), CancelResult::running);
    EXPECT_EQ(runs, 1);
    EXPECT_EQ(deaths, 1);
    EXPECT_EQ(timers.size(), 0U);
  });
  eventually([&] { return !timers.remaining(id); });
  EXPECT_TRUE(waiter.blocks());
  gate.open();
}

TEST(CancelAndWait, ReleasesEveryWaiter) {
  Gate gate;
  TimerService timers;
  const TimerId id = block_a_worker(timers, gate);
  const BlockingCall first([&] { timers.cancel_and_wait(id); });
  const BlockingCall second([&] { timers.cancel_and_wait(id); });
  EXPECT_TRUE(first.blocks());
  EXPECT_TRUE(second.blocks());
  gate.open();
}

TEST(CancelAndWait, WaitsForACallableThatAnotherThreadIsDestroying) {
  Gate gate;
  VirtualTimers timers;
  const TimerId id = timers.run_after(1h, [capture = on_destruction([&] { gate.pass(); })] {});
  const BlockingCall destroyer([&] { timers.cancel(id); });
  gate.await_arrival();
  EXPECT_EQ(timers.cancel(id), CancelResult::gone);
  const BlockingCall waiter([&] { EXPECT_EQ(timers.cancel_and_wait(id), CancelResult::gone); });
  EXPECT_TRUE(waiter.blocks());
  gate.open();
}

TEST(CancelAndWait, FromOneCallbackWaitsForAnother) {
  Gate gate;
  VirtualTimers outer;
  TimerService timers;
  const TimerId id = block_a_worker(timers, gate);
  outer.post([&] { timers.cancel_and_wait(id); });
  const BlockingCall waiter([&] { outer.advance(0s); });
  EXPECT_TRUE(waiter.blocks());
  gate.open();
}

TEST(CancelAndWait, DoesNotWaitForARunFurtherUpItsStack) {
  VirtualTimers outer;
  VirtualTimers inner;
  std::optional<CancelResult> result;
  const TimerId id = outer.post([&] { inner.advance(0s); });
  inner.post([&] { result = outer.cancel_and_wait(id); });
  outer.advance(0s);
  EXPECT_EQ(result, CancelResult::running);
}

}  // namespace
}  // namespace belfry::test
