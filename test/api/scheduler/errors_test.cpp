#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/service.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

static_assert(std::is_base_of_v<std::runtime_error, TooManyTimers>);

/// Each test ends by showing that the errors added nothing, and left a pending timer alone.
class BadArguments : public OnVirtualTime {
 protected:
  void TearDown() override {
    EXPECT_EQ(timers.stats().added, 1U);
    timers.advance(2s);
    EXPECT_EQ(runs, (Times{1s, 2s}));
  }

  const TimerId id = timers.run_every(1s, record());
  const Schedule soon = timers.after(1ms);
};

TEST_F(BadArguments, NanIsRefusedByEveryCall) {
  const std::chrono::time_point<WallClock, Seconds> no_time(nan);
  EXPECT_TRUE(refuses("delay", [&] { timers.run_after(nan, forbidden); }));
  EXPECT_TRUE(refuses("when", [&] { timers.run_at(no_time, forbidden); }));
  EXPECT_TRUE(refuses("period", [&] { timers.run_every(nan, forbidden); }));
  EXPECT_TRUE(refuses("delay", [&] { timers.after(nan).run(forbidden); }));
  EXPECT_TRUE(refuses("when", [&] { timers.at(no_time).run(forbidden); }));
  EXPECT_TRUE(refuses("slack", [&] { soon.slack(nan).run(forbidden); }));
  EXPECT_TRUE(refuses("jitter", [&] { soon.jitter(nan).run(forbidden); }));
  EXPECT_TRUE(refuses("delay", [&] { timers.reset(id, nan); }));
  EXPECT_TRUE(refuses("when", [&] { timers.reset(id, no_time); }));
  EXPECT_TRUE(refuses("interval", [&] { timers.set_interval(id, nan); }));
  EXPECT_TRUE(refuses("delay", [&] { static_cast<void>(timers.sleep_for(nan)); }));
  EXPECT_TRUE(refuses("when", [&] { static_cast<void>(timers.sleep_until(no_time)); }));
}

TEST_F(BadArguments, APeriodMustBeAboveZero) {
  for (const Duration period : Times{0s, -1ns, Duration::min()}) {
    EXPECT_TRUE(refuses("period", [&] { timers.run_every(period, forbidden); }));
    EXPECT_TRUE(refuses("period", [&] { soon.every(period).try_run(forbidden); }));
    EXPECT_TRUE(refuses("interval", [&] { timers.set_interval(id, period); }));
  }
}

TEST_F(BadArguments, SlackAndJitterMustNotBeNegative) {
  EXPECT_TRUE(refuses("slack", [&] { soon.slack(-1ns).run(forbidden); }));
  EXPECT_TRUE(refuses("jitter", [&] { soon.jitter(-1ns).run(forbidden); }));
}

TEST_F(BadArguments, AtMostNeedsOneRunAndAPeriodForMore) {
  EXPECT_TRUE(refuses("at_most", [&] { timers.every(1s).at_most(0).run(forbidden); }));
  EXPECT_TRUE(refuses("at_most", [&] { soon.at_most(2).run(forbidden); }));
  EXPECT_TRUE(refuses("at_most", [&] { soon.at_most(2).try_run(forbidden); }));
}

TEST_F(BadArguments, ACallableMustNotBeNullOrEmpty) {
  struct Target {};
  void (*const no_function)() = nullptr;
  void (Target::* const no_member)() = nullptr;
  EXPECT_TRUE(refuses("callback", [&] { timers.post(no_function); }));
  EXPECT_TRUE(refuses("callback", [&] { timers.run_at(start, std::function<void()>()); }));
  EXPECT_TRUE(refuses("callback", [&] { timers.run_every(1s, std::function<void(Tick&)>()); }));
  EXPECT_TRUE(refuses("callback", [&] { soon.try_run(std::function<void(int)>(), 1); }));
  EXPECT_TRUE(refuses("callback", [&] { soon.run(no_member, Target{}); }));
}

TEST_F(BadArguments, AGuardMustHaveHadAnOwner) {
  EXPECT_TRUE(refuses("guard", [&] { soon.guard(std::weak_ptr<int>()).run(forbidden); }));
  EXPECT_TRUE(refuses("guard", [&] { soon.guard(std::shared_ptr<int>()).run(forbidden); }));
}

TEST_F(BadArguments, AnEnumMustHaveOneOfItsValues) {
  EXPECT_TRUE(refuses("priority", [&] { soon.priority(Priority{4}).run(forbidden); }));
  EXPECT_TRUE(refuses("repeat", [&] { soon.every(1s, Repeat{-1}).run(forbidden); }));
}

TEST_F(BadArguments, ASetterRefusesAtOnce) {
  EXPECT_TRUE(refuses("period", [&] { static_cast<void>(timers.every(0s)); }));
  EXPECT_TRUE(refuses("at_most", [&] { static_cast<void>(soon.at_most(0)); }));
}

TEST_P(EveryDriver, TheLimitIsExactAndRoomComesBack) {
  Count deaths = 0;
  const auto made = make_driver({.max_timers = 37});
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  std::vector<TimerId> ids(37);
  for (TimerId& id : ids) id = timers.run_after(1h, nothing);

  EXPECT_TRUE(throws<TooManyTimers>("max_timers (37)", [&] { timers.post(forbidden); }));
  EXPECT_TRUE(throws<TooManyTimers>("37", [&] { timers.every(1s).run(forbidden); }));
  EXPECT_FALSE(timers.after(0s).try_run([mortal = Mortal(deaths)] { forbidden(); }));
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(timers.stats().rejected, 3U);
  EXPECT_EQ(timers.stats().added, 37U);

  timers.cancel(ids[0]);
  EXPECT_TRUE(timers.after(1h).try_run(nothing));
  timers.reset(ids[1], 0s);
  driver.run_until([&] { return timers.size() == 36; });
  timers.cancel_and_wait(ids[1]);
  EXPECT_TRUE(timers.after(1h).try_run(nothing));
  EXPECT_FALSE(timers.after(1h).try_run(nothing));
}

TEST(Limit, AFloodIsRefusedAndNoAcceptedTimerIsLost) {
  Gate gate;
  Count accepted = 0;
  Count ended = 0;
  TimerService timers({.workers = 1, .max_timers = 1000});
  const auto flood = [&](bool cancel_some) {
    on_threads(4, [&](int /*thread*/) {
      for (int i = 0; i < 1000; ++i) {
        const TimerId id = timers.after(0s).try_run([&] { ++ended; });
        accepted += id ? 1 : 0;
        if (cancel_some && i % 3 == 0 && timers.cancel(id) == CancelResult::cancelled) ++ended;
      }
    });
  };
  block_a_worker(timers, gate);
  flood(false);
  EXPECT_EQ(accepted, 999);
  EXPECT_EQ(timers.stats().rejected, 3001U);
  gate.open();
  flood(true);
  timers.stop(Stop::run_due);
  EXPECT_EQ(ended, accepted);
  EXPECT_TRUE(counts_add_up(timers));
}

TEST(Limit, ACallableThatThrowsOnItsWayInTakesNoRoom) {
  struct Clumsy {
    Clumsy() = default;
    // NOLINTNEXTLINE(performance-noexcept-move-constructor): throwing is its job
    Clumsy(Clumsy&& /*other*/) { throw std::runtime_error("dropped"); }
    void operator()() const { forbidden(); }
  };
  VirtualTimers timers({.max_timers = 1});
  EXPECT_TRUE(throws<std::runtime_error>("dropped", [&] { timers.run_after(0s, Clumsy()); }));
  EXPECT_TRUE(throws<std::runtime_error>("dropped", [&] { timers.every(1s).try_run(Clumsy()); }));
  timers.post(nothing);
  EXPECT_EQ(timers.advance(1h), 1U);
  EXPECT_EQ(timers.stats().added, 1U);
}

TEST_P(EveryDriver, OnErrorGetsWhatACallbackThrowsAndTheTimerGoesOn) {
  Strings errors;
  std::vector<TimerId> culprits;
  int runs = 0;
  const auto made = make_driver({.on_error = [&](TimerId id, std::exception_ptr error) {
    culprits.push_back(id);
    errors.push_back(message_of(error));
  }});
  Driver& driver = *made;
  const TimerId id = driver.timers().every(1ms).at_most(4).run([&] {
    if (++runs == 2) throw std::runtime_error("run 2");
    if (runs == 3) throw 3;
  });
  driver.run_all();
  EXPECT_EQ(runs, 4);
  EXPECT_EQ(errors, (Strings{"run 2", "unknown"}));
  EXPECT_EQ(culprits, (std::vector{id, id}));
  EXPECT_EQ(driver.timers().stats().errors, 2U);
}

TEST_P(EveryDriver, WhatOnErrorThrowsIsPrinted) {
  const auto made =
      make_driver({.on_error = [](TimerId, std::exception_ptr) { throw std::range_error("two"); }});
  Driver& driver = *made;
  testing::internal::CaptureStderr();
  driver.timers().post([] { throw std::runtime_error("one"); });
  driver.run_all();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "belfry: on_error threw: two\n");
}

TEST(DefaultOnError, PrintsOneLineForEachError) {
  TimerService timers({.workers = 1});
  testing::internal::CaptureStderr();
  timers.post([] { throw std::runtime_error("broken"); });
  timers.post([] { throw 1; });
  timers.stop(Stop::run_due);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "belfry: uncaught exception: broken\n"
            "belfry: uncaught exception: not a std::exception\n");
}

}  // namespace
}  // namespace belfry::test
