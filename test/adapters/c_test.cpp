// The C interface. examples/c_timers.c shows that it compiles as C.
#include <belfry/belfry.h>
#include <sys/resource.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <thread>

#include "adapters/c_fixture.hpp"
#include "support/captures.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

INSTANTIATE_TEST_SUITE_P(On, CInterface, testing::Values(std::nullopt, -1, 0, 2), name_of_driver);

TEST_P(CInterface, AOneShotRunsOnceNeverEarlyAndIsThenReleased) {
  const TimePoint start = Clock::now();
  probe.on_run = [&] { EXPECT_GE(Clock::now() - start, 2ms); };
  probe.on_release = [&] { EXPECT_EQ(probe.runs, 1); };
  ASSERT_EQ(probe.add_after(timers, 2ms), 0);
  run_until_released();
  EXPECT_EQ(belfry_cancel_and_wait(timers, probe.id), BELFRY_GONE);
  EXPECT_FALSE(belfry_reset(timers, probe.id, 0));
  EXPECT_FALSE(belfry_refresh(timers, probe.id));
  free_now();
  EXPECT_EQ(probe.releases, 1);
}

TEST_P(CInterface, TheLeastDelayIsDueNowAndTheGreatestIsNever) {
  Probe never;
  ASSERT_EQ(never.add_after(timers, Duration::max()), 0);
  ASSERT_EQ(probe.add_after(timers, Duration::min()), 0);
  run_until_released();
  EXPECT_EQ(probe.runs, 1);
  EXPECT_EQ(belfry_cancel(timers, never.id), BELFRY_CANCELLED);
}

TEST_P(CInterface, ReleaseAndOutMayBeNull) {
  ASSERT_EQ(belfry_run_after(timers, 0, Probe::run, nullptr, &probe, nullptr), 0);
  run_until([&] { return probe.runs == 1; });
  ASSERT_EQ(belfry_run_every(timers, ns(100us), Probe::run, nullptr, &probe, nullptr), 0);
  run_until([&] { return probe.runs >= 3; });
  free_now();
  EXPECT_EQ(probe.releases, 0);
}

TEST_P(CInterface, ACancelReleasesInsideTheCall) {
  ASSERT_EQ(probe.add_after(timers, 1h), 0);
  EXPECT_EQ(belfry_cancel(timers, probe.id), BELFRY_CANCELLED);
  EXPECT_EQ(probe.releases, 1);
  EXPECT_EQ(belfry_cancel(timers, probe.id), BELFRY_GONE);
  EXPECT_EQ(probe.runs, 0);
}

TEST_P(CInterface, ARepeatingTimerCancelsItselfByTheIdThatWasWrittenBeforeItRan) {
  for (int round = 1; round <= repeats(500); ++round) {
    probe.on_run = [&] { EXPECT_EQ(belfry_cancel_and_wait(timers, probe.id), BELFRY_RUNNING); };
    ASSERT_EQ(probe.add_every(timers, 1ns), 0);
    run_until([&] { return probe.releases == round; });
    ASSERT_EQ(probe.runs, round);
  }
}

TEST_P(CInterface, ACallbackMayFreeWhatHoldsItsId) {
  for (int round = 1; round <= repeats(500); ++round) {
    auto* const id = new belfry_id(0);
    probe.on_run = [id] {
      EXPECT_NE(*id, 0U);
      delete id;
    };
    ASSERT_EQ(belfry_run_after(timers, 0, Probe::run, Probe::release, &probe, id), 0);
    run_until([&] { return probe.releases == round; });
  }
}

TEST_P(CInterface, ResetMovesARun) {
  ASSERT_EQ(probe.add_after(timers, 1h), 0);
  const TimePoint start = Clock::now();
  probe.on_run = [&] { EXPECT_GE(Clock::now() - start, 2ms); };
  EXPECT_TRUE(belfry_reset(timers, probe.id, ns(2ms)));
  run_until_released();
  EXPECT_EQ(probe.runs, 1);
}

TEST_P(CInterface, AnOldIdOrAnyOtherNumberReachesNoTimer) {
  Probe old;
  ASSERT_EQ(old.add_after(timers, 1h), 0);
  belfry_cancel(timers, old.id);
  ASSERT_EQ(probe.add_after(timers, 1h), 0);
  for (const belfry_id id : {old.id, belfry_id{0}, ~belfry_id{0}, ~probe.id}) {
    EXPECT_FALSE(belfry_reset(timers, id, 0));
    EXPECT_FALSE(belfry_refresh(timers, id));
    EXPECT_EQ(belfry_cancel(timers, id), BELFRY_GONE);
    EXPECT_EQ(belfry_cancel_and_wait(timers, id), BELFRY_GONE);
  }
  EXPECT_EQ(belfry_cancel(timers, probe.id), BELFRY_CANCELLED);
}

TEST_P(CInterface, ABadAddGivesEinvalAndNoIdAndDoesNotRelease) {
  const auto refused = [&](int result) {
    return result == -EINVAL && std::exchange(probe.id, 7) == 0;
  };
  probe.id = 7;
  EXPECT_TRUE(refused(probe.add_after(nullptr, 1ms)));
  EXPECT_TRUE(refused(probe.add_every(nullptr, 1ms)));
  EXPECT_TRUE(refused(probe.add_every(timers, 0s)));
  EXPECT_TRUE(refused(probe.add_every(timers, Duration::min())));
  EXPECT_TRUE(refused(belfry_run_after(timers, 1, nullptr, Probe::release, &probe, &probe.id)));
  EXPECT_TRUE(refused(belfry_run_every(timers, 1, nullptr, Probe::release, &probe, &probe.id)));
  free_now();
  EXPECT_EQ(probe.releases, 0);
}

TEST_P(CInterface, FreeReleasesWhatIsPendingAndRefusesItsAdds) {
  Probe late;
  probe.on_release = [&] {
    EXPECT_EQ(late.add_after(timers, 0s), -ECANCELED);
    EXPECT_EQ(late.add_every(timers, 1ms), -ECANCELED);
    EXPECT_FALSE(belfry_refresh(timers, probe.id));
    EXPECT_EQ(belfry_loop_run_due(timers, 1), 0U);
  };
  ASSERT_EQ(probe.add_every(timers, 1h), 0);
  free_now();
  EXPECT_EQ(probe.runs, 0);
  EXPECT_EQ(probe.releases, 1);
  EXPECT_EQ(late.id, 0U);
  EXPECT_EQ(late.releases, 0);
}

TEST(CLoop, TheTimeoutIsTheTimeToTheNextRun) {
  belfry_timers* loop = nullptr;
  ASSERT_EQ(belfry_loop_new(&loop), 0);
  Probe probe;
  ASSERT_EQ(probe.make_timer(loop), 0);
  EXPECT_EQ(belfry_loop_timeout_ms(loop), -1);
  const TimePoint start = Clock::now();
  belfry_timer_arm(probe.timer, ns(1h));
  const std::chrono::milliseconds timeout(belfry_loop_timeout_ms(loop));
  EXPECT_GE(timeout, 1h - (Clock::now() - start));
  EXPECT_LE(timeout, 1h + 1ms);
  belfry_timer_arm(probe.timer, ns(1000h));
  EXPECT_EQ(belfry_loop_timeout_ms(loop), INT_MAX);
  belfry_timer_arm(probe.timer, 0);
  EXPECT_EQ(belfry_loop_timeout_ms(loop), 0);
  EXPECT_EQ(probe.runs, 0);
  EXPECT_EQ(belfry_loop_run_due(loop, SIZE_MAX), 1U);
  EXPECT_EQ(belfry_loop_timeout_ms(loop), -1);
  belfry_timer_free(probe.timer);
  belfry_free(loop);
}

TEST(CLoop, ACallbackMayFreeItsLoop) {
  belfry_timers* loop = nullptr;
  ASSERT_EQ(belfry_loop_new(&loop), 0);
  Probe first;
  Probe second;
  first.on_run = [&] { belfry_free(loop); };
  ASSERT_EQ(first.add_after(loop, 0s), 0);
  ASSERT_EQ(second.add_after(loop, 0s), 0);
  EXPECT_EQ(belfry_loop_run_due(loop, SIZE_MAX), 1U);
  EXPECT_EQ(first.releases, 1);
  EXPECT_EQ(second.releases, 1);
}

TEST(CLoop, RunsNoMoreThanItIsAskedToAndIsThenQuiet) {
  belfry_timers* loop = nullptr;
  ASSERT_EQ(belfry_loop_new(&loop), 0);
  EXPECT_FALSE(fd_is_readable(loop, 0));
  Probe probe;
  for (int i = 0; i < 3; ++i) ASSERT_EQ(probe.add_after(loop, 0s), 0);
  EXPECT_TRUE(fd_is_readable(loop, -1));
  EXPECT_EQ(belfry_loop_run_due(loop, 2), 2U);
  EXPECT_TRUE(fd_is_readable(loop, -1));
  EXPECT_EQ(belfry_loop_run_due(loop, 2), 1U);
  EXPECT_FALSE(fd_is_readable(loop, 0));
  belfry_free(loop);
}

TEST(CLoop, RefreshCountsTheDelayAgain) {
  belfry_timers* loop = nullptr;
  ASSERT_EQ(belfry_loop_new(&loop), 0);
  Probe probe;
  ASSERT_EQ(probe.add_after(loop, 1h), 0);
  EXPECT_TRUE(belfry_reset(loop, probe.id, 0));
  EXPECT_TRUE(belfry_refresh(loop, probe.id));
  EXPECT_EQ(belfry_loop_run_due(loop, 1), 0U);
  belfry_free(loop);
}

TEST(CLoop, AnExceptionFromACallbackDoesNotCross) {
  belfry_timers* loop = nullptr;
  ASSERT_EQ(belfry_loop_new(&loop), 0);
  Probe probe;
  probe.on_run = [] { throw std::runtime_error("expected by this test"); };
  ASSERT_EQ(probe.add_after(loop, 0s), 0);
  EXPECT_EQ(belfry_loop_run_due(loop, 1), 1U);
  EXPECT_EQ(probe.releases, 1);
  belfry_free(loop);
}

TEST(CService, CancelAndWaitWaitsForTheRunAndTheRelease) {
  belfry_timers* service = nullptr;
  ASSERT_EQ(belfry_service_new(1, &service), 0);
  Gate gate;
  Probe probe;
  probe.on_run = [&] { gate.pass(); };
  ASSERT_EQ(probe.add_every(service, 1us), 0);
  gate.await_arrival();
  EXPECT_EQ(belfry_cancel(service, probe.id), BELFRY_RUNNING);
  BlockingCall call([&] {
    belfry_cancel_and_wait(service, probe.id);
    EXPECT_EQ(probe.releases, 1);
  });
  EXPECT_TRUE(call.blocks());
  gate.open();
  call.join();
  EXPECT_EQ(probe.runs, 1);
  belfry_free(service);
}

TEST(CService, FreeWaitsForACallbackWhichMayGoOnUsingTheHandle) {
  belfry_timers* service = nullptr;
  ASSERT_EQ(belfry_service_new(1, &service), 0);
  std::latch begun(1);
  Probe probe;
  Probe added;
  int accepted = 0;
  probe.on_run = [&] {
    begun.count_down();
    int result = 0;
    for (; (result = added.add_after(service, 1h)) == 0; ++accepted) {
      belfry_cancel(service, added.id);
    }
    EXPECT_EQ(result, -ECANCELED);
  };
  ASSERT_EQ(probe.add_after(service, 0s), 0);
  begun.wait();
  belfry_free(service);
  EXPECT_EQ(probe.releases, 1);
  EXPECT_EQ(added.releases, accepted);
}

TEST(CService, IsNoLoop) {
  belfry_timers* service = nullptr;
  ASSERT_EQ(belfry_service_new(0, &service), 0);
  EXPECT_EQ(belfry_loop_fd(service), -EINVAL);
  EXPECT_EQ(belfry_loop_run_due(service, 1), 0U);
  EXPECT_EQ(belfry_loop_timeout_ms(service), -1);
  belfry_free(service);
}

TEST(CArguments, NullHandlesAndBadNumbersAreRefused) {
  int anything = 0;
  auto* timers = reinterpret_cast<belfry_timers*>(&anything);
  EXPECT_EQ(belfry_service_new(-2, &timers), -EINVAL);
  EXPECT_EQ(timers, nullptr);
  EXPECT_EQ(belfry_service_new(1, nullptr), -EINVAL);
  EXPECT_EQ(belfry_loop_new(nullptr), -EINVAL);
  EXPECT_EQ(belfry_cancel(nullptr, 1), BELFRY_GONE);
  EXPECT_EQ(belfry_cancel_and_wait(nullptr, 1), BELFRY_GONE);
  EXPECT_FALSE(belfry_reset(nullptr, 1, 0));
  EXPECT_FALSE(belfry_refresh(nullptr, 1));
  EXPECT_EQ(belfry_loop_fd(nullptr), -EINVAL);
  EXPECT_EQ(belfry_loop_run_due(nullptr, 1), 0U);
  EXPECT_EQ(belfry_loop_timeout_ms(nullptr), -1);
  EXPECT_FALSE(belfry_timer_arm(nullptr, 0));
  EXPECT_EQ(belfry_timer_disarm(nullptr), BELFRY_GONE);
  belfry_timer_free(nullptr);
  belfry_free(nullptr);
}

// UndefinedBehaviorSanitizer needs a descriptor of its own to look at an exception.
#if !BELFRY_SANITIZED
TEST(CArguments, TheSystemsErrorIsPassedOn) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit none{0, before.rlim_max};
  belfry_timers* timers = nullptr;
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  const int service = belfry_service_new(1, &timers);
  const int loop = belfry_loop_new(&timers);
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &before), 0);
  EXPECT_EQ(service, -EMFILE);
  EXPECT_EQ(loop, -EMFILE);
  EXPECT_EQ(timers, nullptr);
}
#endif

}  // namespace
}  // namespace belfry::test
