#pragma once

// What AsioTimer has beyond steady_timer: its scheduler, and virtual time. Also the order of input
// and timeouts, which all of Belfry's ways into a context share.

#include <sys/resource.h>

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "adapters/asio/support.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

using SUITE_NAMED(Scheduler) = VirtualIo;
#define SCHEDULER_TEST(name) EXPAND(TEST_F, SUITE_NAMED(Scheduler), name)

SERVICE_TEST(ASchedulerCannotBeChosenAfterTheFirstAsioTimer) {
  net::io_context context;
  const AsioTimer timer(context);
  VirtualTimers late;
  EXPECT_TRUE(throws<std::logic_error>("use_scheduler", [&] { use_scheduler(context, late); }));
}

SCHEDULER_TEST(ATimersNowIsItsSchedulers) {
  const AsioTimer timer(context);
  timers->advance(1h);
  EXPECT_EQ(timer.now(), timers->now());
}

/// The check of a deadline in Asio's own examples, with the clock that it compares with.
struct DeadlineChecker {
  void check() {
    if (timer.expiry() <= now()) return;
    timer.async_wait([this](ErrorCode) { check(); });
    ++waits;
  }

  AsioTimer timer;
  std::function<TimePoint()> now;
  int waits = 0;
};

SCHEDULER_TEST(ACheckOfTheExpiryAgainstTheRealClockThrowsInPlaceOfSpinning) {
  DeadlineChecker right{AsioTimer(context, 1s), [&] { return right.timer.now(); }};
  right.check();
  play(1s);
  EXPECT_EQ(right.waits, 1);

  DeadlineChecker wrong{AsioTimer(context, 1s), [] { return TimePoint(); }};
  wrong.check();
  EXPECT_TRUE(throws<std::logic_error>("now()", [this] { play(1s); }));
  EXPECT_EQ(wrong.waits, 100'000);  // one of them was in time
}

SCHEDULER_TEST(ADelayOfZeroMayBeUsedAnyNumberOfTimesAtOneInstant) {
  AsioTimer timer(context);
  for (int i = 0; i <= 100'000; ++i) {
    timer.expires_after(0s);
    ASSERT_NO_THROW(timer.async_wait([](ErrorCode) {}));
  }
}

SERVICE_TEST(AContextWithNoLockingRefusesEachWayInFromAService) {
  Log log;
  TimerService service({.workers = 0});
  net::io_context context(NO_LOCKING);
  const auto is_refused = [](const std::function<void()>& call) {
    return throws<std::logic_error>("concurrency hint", call);
  };
  EXPECT_TRUE(is_refused([&] { use_scheduler(context, service); }));
  EXPECT_TRUE(is_refused([&] { static_cast<void>(asio_executor(context.get_executor())); }));
  EXPECT_TRUE(is_refused([&] { async_sleep(service, 0s, net::bind_executor(context, log('s'))); }));
#if HAS_SLOTS
  AsioTimer timer(context);
  EXPECT_TRUE(is_refused([&] { timer.async_wait(belfry::cancel_after(service, 0s, log('c'))); }));
#endif
  EXPECT_EQ(context.run(), 0U);
  EXPECT_EQ(service.stats().added, 0U);
}

SERVICE_TEST(AContextWithNoLockingWorksWithASchedulerThatHasNoThread) {
  Log log;
  VirtualTimers timers;
  net::io_context context(NO_LOCKING);
  use_scheduler(context, timers);
  AsioTimer timer(context, 1s);
  timer.async_wait(log('t'));
  async_sleep(timers, 2s, net::bind_executor(context, log('s')));
  const Executor executor = asio_executor(context.get_executor());
  timers.after(3s).via(executor).run(log('v'), ErrorCode());
  timers.advance(3s, [&] { poll(context); });
  EXPECT_EQ(log.text, "t:ok s:ok v:ok");

  TimerService service({.workers = 0});
  EXPECT_TRUE(throws<std::logic_error>("concurrency hint",
                                       [&] { service.after(1s).via(executor).run(forbidden); }));
}

// On one CPU, the thread that is woken nearly always runs before the timer thread has finished.
SERVICE_TEST(TheContextsThreadSleepsOnlyOnceForEachExpiry) {
  const auto sleeps_of_this_thread = [] {
    rusage usage{};
    EXPECT_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_nvcsw;
  };
  const std::jthread pinned([&] {
    pin_to_one_cpu();
    TimerService timers({.workers = 0});
    net::io_context context;
    use_scheduler(context, timers);
    constexpr int rounds = 100;
    const auto before = sleeps_of_this_thread();
    for (int round = 0; round < rounds; ++round) {
      async_sleep(timers, 500us, net::bind_executor(context, [](ErrorCode) {}));
      context.restart();
      context.run();
      AsioTimer timer(context, 500us);
      timer.async_wait([](ErrorCode) {});
      context.restart();
      context.run();
    }
    EXPECT_LT(sleeps_of_this_thread() - before, 2 * rounds * 5 / 4);
  });
}

SCHEDULER_TEST(TheLastChoiceBeforeTheFirstAsioTimerCounts) {
  VirtualTimers other;
  other.advance(1h);
  async_sleep(*timers, 1s, net::bind_executor(context, log('a')));
  use_scheduler(context, other);
  EXPECT_EQ(AsioTimer(context, 1s).expiry(), other.now() + 1s);
}

SCHEDULER_TEST(AHeartbeatOfFiveSecondsBeatsFiveTimesInTwentyNine) {
  const TimePoint start = timers->now();
  std::vector<Duration> beats;
  AsioTimer timer(context);
  std::function<void()> wait_again = [&] {
    timer.expires_after(5s);
    timer.async_wait([&](ErrorCode) {
      beats.push_back(timers->now() - start);
      wait_again();
    });
  };
  wait_again();
  play(29s);
  EXPECT_EQ(beats, (std::vector<Duration>{5s, 10s, 15s, 20s, 25s}));
  EXPECT_EQ(timers->now() - start, 29s);
}

SCHEDULER_TEST(AnOldDeadlineDoesNotEndTheWaitForANewOne) {
  AsioTimer timer(context, 1s);
  timer.async_wait(log('a'));
  timers->advance(1s);  // the expiry is now on its way to the context
  timer.expires_after(1s);
  timer.async_wait(log('b'));
  EXPECT_EQ(play(1s - 1ns), "a:aborted");
  EXPECT_EQ(play(1ns), "a:aborted b:ok");
}

SCHEDULER_TEST(ACancelLeavesNoDeadlineBehind) {
  AsioTimer timer(context, 1s);
  timer.async_wait(log('a'));
  EXPECT_EQ(timers->next_due(), 1s);
  timer.cancel();
  EXPECT_EQ(timers->next_due(), std::nullopt);
}

SCHEDULER_TEST(AWaitForATimeThatHasPassedNeedsOnlyTheContext) {
  AsioTimer timer(context, 0s);
  timer.async_wait(log('a'));
  context.run();
  EXPECT_EQ(log.text, "a:ok");
}

SCHEDULER_TEST(TheBlockingWaitIsRefusedOnVirtualTime) {
  AsioTimer timer(context, 1s);
  ErrorCode error;
  EXPECT_TRUE(throws<std::logic_error>("virtual time", [&] { timer.wait(); }));
  EXPECT_TRUE(throws<std::logic_error>("virtual time", [&] { timer.wait(error); }));
}

SCHEDULER_TEST(OnceTheSchedulerIsGoneWaitsAreAbortedAndItsClockCanStillBeRead) {
  AsioTimer due(context, 1s);
  AsioTimer pending(context, 1h);
  due.async_wait(log('a'));
  pending.async_wait(log('b'));
  timers->advance(1s);
  const TimePoint end = timers->now();
  timers.reset();
  context.run();
  EXPECT_EQ(log.text, "b:aborted a:ok");

  AsioTimer late(context, 1s);
  EXPECT_EQ(late.expiry(), end + 1s);
  late.async_wait(log('c'));
  due.async_wait(log('d'));
  poll(context);
  EXPECT_EQ(log.text, "b:aborted a:ok c:aborted d:aborted");
}

SCHEDULER_TEST(ASecondWaitForAnExpiredTimerCompletesThoughTheSchedulerGoes) {
  AsioTimer timer(context, 1s);
  timer.async_wait(log('a'));
  play(1s);
  timer.async_wait(log('b'));
  timers.reset();
  poll(context);
  EXPECT_EQ(log.text, "a:ok b:ok");
}

SCHEDULER_TEST(AtTheLimitOnTimersAWaitGetsTryAgainAndALaterOneWorks) {
  use_scheduler(context, timers.emplace(Options{.max_timers = 1}));
  const TimerId other = timers->run_after(1h, forbidden);
  AsioTimer timer(context, 1s);
  ErrorCode result;
  timer.async_wait([&](ErrorCode error) { result = error; });
  context.run();
  EXPECT_EQ(result, net::error::try_again);
  timers->cancel(other);
  timer.async_wait(log('a'));
  EXPECT_EQ(play(1s), "a:ok");
}

SERVICE_TEST(EachWaitThatRacesTheSchedulersDestructionCompletesOnce) {
  constexpr int waits = 40;
  Outcomes outcomes;
  for (int round = 1; round <= repeats(100); ++round) {
    std::optional<TimerService> timers(Options{.workers = 0});
    Io io;
    use_scheduler(io.context, *timers);
    io.start();
    std::vector<AsioTimer> made;
    Count started = 0;
    on_threads(2, [&](int thread) {
      if (thread == 0) {
        eventually([&] { return started >= round % waits; });
        return timers.reset();
      }
      for (int i = 0; i < waits; ++i, ++started) {
        if (i % 4 == 0) made.emplace_back(io.context);
        made.back().expires_after(i % 2 * 1h + 10us);
        made.back().async_wait(outcomes.handler(io.strand));
      }
    });
    io.finish();
    ASSERT_EQ(outcomes.called(), round * waits);
  }
}

/// The context's one thread is busy while first a reply comes and then its deadline passes.
/// `set_timeout` sets that deadline, 20 ms away. The context's next poll of its sockets may be
/// ahead of the busy handler or behind it, and an earlier expiry may be on any of its passes.
void expect_the_reply_first(
    const std::function<void(Scheduler&, const net::any_io_executor&, Log&)>& set_timeout) {
  for (int scene = 0; scene < 20; ++scene) {
    VirtualTimers timers;
    Log log;
    net::io_context context(scene % 2 + 1);
    net::any_io_executor executor = context.get_executor();
    if (scene / 2 % 2 == 1) executor = net::make_strand(context);
    Link link(context);
    link.near.async_wait(net::socket_base::wait_read, net::bind_executor(executor, log('r')));
    set_timeout(timers, executor, log);
    timers.after(0s).via(asio_executor(executor)).run(nothing);
    std::function<void(int)> be_busy = [&](int turns_first) {
      if (turns_first > 0)
        return net::post(executor, [&, turns_first] { be_busy(turns_first - 1); });
      timers.advance(2ms);
      link.reply();
      std::jthread([&] { timers.advance(38ms); }).join();
    };
    net::post(executor, [&] { be_busy(scene / 4); });
    timers.advance(0s);
    context.run();
    EXPECT_EQ(log.text, "r:ok t:ok") << "scene " << scene;
  }
}

SCHEDULER_TEST(AReplyThatCameInTimeBeatsATimeoutWithVia) {
  expect_the_reply_first([](Scheduler& scheduler, const auto& executor, Log& record) {
    scheduler.after(20ms).via(asio_executor(executor)).run(record('t'), ErrorCode());
  });
}

SCHEDULER_TEST(AReplyThatCameInTimeBeatsASleep) {
  expect_the_reply_first([](Scheduler& scheduler, const auto& executor, Log& record) {
    async_sleep(scheduler, 20ms, net::bind_executor(executor, record('t')));
  });
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
