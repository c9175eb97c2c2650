#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

static_assert(std::is_base_of_v<Scheduler, TimerService> &&
              std::is_base_of_v<Scheduler, TimerLoop> &&
              std::is_base_of_v<Scheduler, VirtualTimers>);

using Adding = OnVirtualTime;

TEST_F(Adding, EachCallRunsAtItsDeadline) {
  timers.run_every(4s, record());
  timers.run_at(start + 2s, record());
  timers.run_after(1s, record());
  timers.post(record());
  timers.advance(9s);
  EXPECT_EQ(runs, (Times{0s, 1s, 2s, 4s, 8s}));
}

TEST_F(Adding, NoDelayIsANanosecondEarlyOrLate) {
  for (Duration delay = 1ns; delay < std::chrono::years{20}; delay = delay * 2 + 1ns) {
    timers.run_after(delay, nothing);
    ASSERT_EQ(timers.advance(delay - 1ns), 0U) << delay.count();
    ASSERT_EQ(timers.advance(1ns), 1U) << delay.count();
  }
}

TEST_F(Adding, SizeCountsTimersThatHaveNotEnded) {
  EXPECT_EQ(timers.size(), 0U);
  const TimerId repeating = timers.run_every(1s, nothing);
  timers.run_after(2s, [&] { EXPECT_EQ(timers.size(), 2U); });
  EXPECT_EQ(timers.size(), 2U);
  timers.advance(5s);
  EXPECT_EQ(timers.size(), 1U);
  timers.cancel(repeating);
  EXPECT_EQ(timers.size(), 0U);
}

TEST_P(EveryDriver, APostNeverRunsInsideTheCall) {
  bool ran = false;
  const auto made = make_driver();
  Driver& driver = *made;
  driver.as_callback([&] {
    driver.timers().post([&] { ran = true; });
    EXPECT_FALSE(ran);
  });
  driver.run_all();
  EXPECT_TRUE(ran);
  EXPECT_FALSE(driver.timers().stopped());
}

TEST_P(EveryDriver, AnyThreadMayAdd) {
  Count runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  const BlockingCall producers([&] {
    on_threads(4, [&](int thread) {
      for (int i = 0; i < 500; ++i) driver.timers().run_after(thread * 1ms, [&] { ++runs; });
    });
  });
  driver.run_until([&] { return runs == 2000; });
  driver.run_all();
  EXPECT_EQ(runs, 2000);
}

// Plain variables, and nothing but the library between their threads: ThreadSanitizer checks this.
TEST(Visibility, ARunSeesWhatItsAdderAndItsMoverDid) {
  int added = 0;
  int moved = 0;
  std::latch done(1);
  TimerService timers;
  added = 1;
  const TimerId id = timers.run_after(1h, [&] {
    EXPECT_EQ(added + moved, 3);
    done.count_down();
  });
  const BlockingCall mover([&] {
    moved = 2;
    timers.reset(id, 0s);
  });
  done.wait();
}

TEST(Visibility, ARunSeesTheRunBeforeItAndGoneSeesThemAll) {
  int runs = 0;
  TimerService timers({.workers = 4});
  const TimerId id = timers.every(1ns, Repeat::catch_up).at_most(500).run([&] { ++runs; });
  eventually([&] { return timers.size() == 0; });
  EXPECT_EQ(timers.cancel(id), CancelResult::gone);
  EXPECT_EQ(runs, 500);
}

using Callables = OnVirtualTime;

TEST_F(Callables, MayBeMoveOnlyAndKeepStateBetweenRuns) {
  timers.run_every(1s, [this, letter = std::make_unique<char>('a')] { order += (*letter)++; });
  timers.run_after(4s, [this, letter = 'y']() mutable { order += ++letter; });
  timers.advance(3s);
  EXPECT_EQ(order, "abc");
  timers.advance(1s);
  EXPECT_NE(order.find('z'), std::string::npos);
}

TEST_F(Callables, MayBeFunctionsWrappersOrReferences) {
  const auto referenced = write('r');
  timers.post(nothing);
  timers.post(+[](Tick& tick) { EXPECT_EQ(tick.count(), 1U); });
  timers.post(std::function<void(Tick&)>([this](Tick& /*tick*/) { order += 'f'; }));
  timers.post(std::cref(referenced));
  EXPECT_EQ(timers.advance(0s), 4U);
  EXPECT_EQ(order, "fr");
}

TEST_F(Callables, OneThatAcceptsBothIsCalledWithNothing) {
  timers.post([this](auto&... tick) { order += std::to_string(sizeof...(tick)); });
  timers.advance(0s);
  EXPECT_EQ(order, "0");
}

template <std::size_t size, std::size_t alignment>
struct alignas(alignment) Bulky {
  void operator()() const {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % alignment, 0U);
    EXPECT_EQ(bytes.back(), 'x');
  }

  Mortal mortal;
  std::array<char, size - sizeof(Mortal)> bytes;
};

template <std::size_t size, std::size_t alignment>
void expect_to_be_kept_whole(VirtualTimers& timers) {
  Count deaths = 0;
  Bulky<size, alignment> callable{Mortal(deaths), {}};
  callable.bytes.fill('x');
  timers.post(std::move(callable));
  EXPECT_EQ(deaths, 0);
  EXPECT_EQ(timers.advance(0s), 1U);
  EXPECT_EQ(deaths, 1);
}

TEST_F(Callables, MayHaveAnySizeAndAlignment) {
  expect_to_be_kept_whole<16, 16>(timers);
  expect_to_be_kept_whole<24, 8>(timers);
  expect_to_be_kept_whole<32, 8>(timers);
  expect_to_be_kept_whole<1024, 256>(timers);
}

TEST_P(EveryDriver, ACallableIsDestroyedOnceAsSoonAsItsTimerEnds) {
  Count deaths = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  timers.post([&, mortal = Mortal(deaths)] { EXPECT_EQ(deaths, 0); });
  driver.run_all();
  EXPECT_EQ(deaths, 1);
  timers.every(1ms).at_most(2).run([&, mortal = Mortal(deaths)] { EXPECT_EQ(deaths, 1); });
  driver.run_all();
  EXPECT_EQ(deaths, 2);
  timers.run_after(1h, [mortal = Mortal(deaths)] { forbidden(); });
  driver.destroy();
  EXPECT_EQ(deaths, 3);
}

TEST_P(EveryDriver, ACapturesDestructorMayAddMoveAndCancel) {
  Count runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  const auto busy_capture = [&] {
    return on_destruction([&, victim = timers.run_after(1h, forbidden)] {
      EXPECT_EQ(timers.cancel_and_wait(victim), CancelResult::cancelled);
      EXPECT_TRUE(timers.reset(timers.run_after(1h, [&] { ++runs; }), 0s));
      EXPECT_GT(timers.stats().added, 0U);
    });
  };
  timers.post([capture = busy_capture()] {});
  timers.cancel(timers.run_after(1h, [capture = busy_capture()] {}));
  driver.run_until([&] { return runs == 2; });
  driver.run_all();
  EXPECT_TRUE(counts_add_up(timers));
}

TEST_P(EveryDriver, ACapturesDestructorCannotAddToADyingScheduler) {
  Count deaths = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  timers.run_after(1h, [capture = on_destruction([&] {
                          EXPECT_TRUE(timers.stopped());
                          EXPECT_FALSE(timers.post([mortal = Mortal(deaths)] { forbidden(); }));
                        })] {});
  driver.destroy();
  EXPECT_EQ(deaths, 1);
}

TEST_P(EveryDriver, ACallbackMayDestroyItsScheduler) {
  Count deaths = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  timers.run_after(1h, [mortal = Mortal(deaths)] { forbidden(); });
  timers.run_every(1ms, [&, mortal = Mortal(deaths)] {
    driver.destroy();
    EXPECT_EQ(deaths, 1);
  });
  driver.run_until([&] { return deaths == 2; });
}

}  // namespace
}  // namespace belfry::test
