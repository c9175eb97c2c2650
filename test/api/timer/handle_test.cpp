#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

static_assert(!std::is_copy_constructible_v<Timer> && !std::is_copy_assignable_v<Timer>);
static_assert(std::is_nothrow_default_constructible_v<Timer> &&
              std::is_nothrow_move_constructible_v<Timer> &&
              std::is_nothrow_move_assignable_v<Timer>);
static_assert(noexcept(std::declval<Timer&>().disarm()));
static_assert(noexcept(std::declval<Timer&>().disarm_and_wait()));
static_assert(noexcept(std::declval<const Timer&>().remaining()));
static_assert(noexcept(std::declval<const Timer&>().id()));

using TimerHandle = OnEachDriver;
BELFRY_ON_EACH_DRIVER(TimerHandle);

TEST_P(TimerHandle, IsRefusedForAtMostOrAnEmptyCallable) {
  const auto make = [](const Schedule& schedule) { return schedule.make_timer(forbidden); };
  EXPECT_TRUE(refuses("at_most", [&] { make(timers().every(1s).at_most(2)); }));
  EXPECT_TRUE(refuses("at_most", [&] { make(timers().after(1s).at_most(1)); }));
  const std::function<void()> empty;
  EXPECT_TRUE(refuses("callback", [&] { return timers().make_timer(empty); }));
  EXPECT_TRUE(refuses("callback", [&] { return timers().after(1s).make_timer(empty); }));
  EXPECT_EQ(timers().stats().added, 0U);
}

TEST_P(TimerHandle, IsEmptyIfItsTokenWasStoppedAlready) {
  const std::stop_source source;
  source.request_stop();
  Timer timer = timers().after(0s).stop_on(source.get_token()).make_timer(counted());
  EXPECT_FALSE(timer.id());
  EXPECT_FALSE(timer.arm());
  EXPECT_EQ(deaths, 1);
}

TEST_P(TimerHandle, AnIdleTimerCountsInTheSizeAndAgainstTheLimit) {
  restart({.max_timers = 2});
  Timer first = timers().make_timer(forbidden);
  Timer second = timers().after(1h).make_timer(forbidden);
  EXPECT_EQ(timers().size(), 2U);
  EXPECT_TRUE(throws<TooManyTimers>("2", [&] { timers().post(forbidden); }));
  EXPECT_TRUE(throws<TooManyTimers>("2", [&] { return timers().make_timer(counted()); }));
  EXPECT_EQ(deaths, 1);
  EXPECT_TRUE(second.arm());
  second.disarm();
  EXPECT_EQ(timers().size(), 2U);
  first = {};
  EXPECT_TRUE(timers().make_timer(forbidden).id());
  EXPECT_EQ(timers().stats().added, 3U);
  EXPECT_TRUE(counts_add_up(timers()));
}

TEST_P(TimerHandle, TheDestructorEndsTheTimerIdleOrArmed) {
  {
    const Timer idle = timers().make_timer(counted());
    Timer armed = timers().after(1h).make_timer(counted());
    armed.arm();
  }
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(timers().size(), 0U);
  EXPECT_EQ(timers().stats().cancelled, 2U);
}

TEST_P(TimerHandle, TheDestructorWaitsForARun) {
  std::optional<Timer> timer = timers().make_timer(gated());
  timer->arm();
  run_into_gate();
  EXPECT_TRUE(waits_for_gate([&] {
    timer.reset();
    EXPECT_EQ(deaths, 1);
  }));
}

TEST_P(TimerHandle, AssigningOverItWaitsForARun) {
  Timer timer = timers().make_timer(gated());
  timer.arm();
  run_into_gate();
  EXPECT_TRUE(waits_for_gate([&] {
    timer = timers().make_timer(counted());
    EXPECT_EQ(deaths, 1);
  }));
  EXPECT_TRUE(timer.arm());
  await_runs(2);
}

TEST_P(TimerHandle, MovingPassesTheTimerOn) {
  auto first = std::make_unique<Timer>(timers().after(1h).make_timer(counted()));
  const TimerId id = first->id();
  first->arm();
  Timer second = std::move(*first);
  EXPECT_FALSE(first->arm());
  first.reset();
  Timer& same = second;
  second = std::move(same);
  EXPECT_EQ(second.id(), id);
  EXPECT_GT(second.remaining(), 50min);
  EXPECT_TRUE(second.arm(0s));
  await_runs(1);
}

TEST_P(TimerHandle, MayOutliveItsScheduler) {
  Timer idle = timers().make_timer(counted());
  Timer armed = timers().after(1h).make_timer(counted());
  const TimerId id = armed.id();
  armed.arm();
  driver->destroy();
  EXPECT_EQ(deaths, 2);
  EXPECT_FALSE(idle.arm());
  EXPECT_FALSE(armed.arm(WallClock::now()));
  EXPECT_FALSE(armed.remaining());
  EXPECT_EQ(armed.disarm_and_wait(), CancelResult::gone);
  EXPECT_EQ(armed.id(), id);
}

TEST_P(TimerHandle, OneThatOutlivedItsSchedulerReachesNoTimerOfTheNext) {
  Timer old = timers().make_timer(forbidden);
  driver.reset();
  restart({});
  const Timer fresh = timers().make_timer(counted());
  EXPECT_FALSE(old.arm());
  old = {};
  EXPECT_EQ(deaths, 0);
  EXPECT_FALSE(fresh.remaining());
}

TEST_P(TimerHandle, ItsCallbackMayDestroyItAndKeepsItsCapturesMeanwhile) {
  std::unique_ptr<Timer> timer;
  timer = std::make_unique<Timer>(
      timers().every(1ms).make_timer([&, mortal = Mortal(deaths)](Tick& tick) {
        timer.reset();
        EXPECT_FALSE(tick.again(0s));
        EXPECT_EQ(deaths, 0);
        ++runs;
      }));
  timer->arm();
  driver->run_all();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(deaths, 1);
}

TEST_P(TimerHandle, ItsCaptureMayOwnIt) {
  auto timer = std::make_shared<Timer>();
  *timer = timers().make_timer([timer, mortal = Mortal(deaths)] {});
  const TimerId id = std::exchange(timer, nullptr)->id();
  EXPECT_EQ(timers().cancel(id), CancelResult::cancelled);
  EXPECT_EQ(deaths, 1);
}

// With `owner->id = run_after(0s, ...)`, the id would be stored after the owner had gone.
TEST(TimerHandleOnAService, IsInPlaceBeforeARunThatFreesItsOwnerAtOnce) {
  struct Owner {
    Timer timer;
    Mortal mortal;
  };
  constexpr int rounds = repeats(3000);
  Count deaths = 0;
  TimerService timers({.workers = 0});
  for (int round = 1; round <= rounds; ++round) {
    auto* const owner = new Owner{{}, Mortal(deaths)};
    owner->timer = timers.make_timer([owner](Tick& tick) {
      EXPECT_EQ(owner->timer.id(), tick.id());
      delete owner;
    });
    ASSERT_TRUE(owner->timer.arm());
    if (round % 10 == 0) eventually([&] { return deaths == round; });
  }
  timers.stop();
  EXPECT_EQ(timers.stats().runs, std::uint64_t{rounds});
}

TEST(AnIdleTimer, DoesNotWakeAService) {
  Count runs = 0;
  TimerService timers({.workers = 1, .name = "idle"});
  const Timer fresh = timers.every(1ms).make_timer(forbidden);
  EXPECT_TRUE(falls_silent(timers, "idle"));
  EXPECT_EQ(timers.stats().wakeups, 0U);

  Timer used = timers.every(1ms).make_timer([&] { ++runs; });
  used.arm();
  eventually([&] { return runs > 0; });
  used.disarm_and_wait();
  EXPECT_TRUE(falls_silent(timers, "idle"));
}

TEST(AnIdleTimer, DoesNotWakeALoop) {
  TimerLoop loop;
  Timer timer = loop.every(1h).make_timer(forbidden);
  EXPECT_FALSE(is_readable(loop.fd()));
  EXPECT_FALSE(loop.next_due());
  timer.arm();
  EXPECT_GT(loop.next_due(), 50min);
  timer.disarm();
  EXPECT_EQ(loop.run_due(), 0U);
  EXPECT_EQ(loop.timeout_ms(), -1);
  EXPECT_FALSE(is_readable(loop.fd()));
}

}  // namespace
}  // namespace belfry::test
