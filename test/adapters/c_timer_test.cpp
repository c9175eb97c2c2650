// The C timer that can be armed again.
#include <atomic>
#include <cerrno>
#include <memory>
#include <thread>

#include "adapters/c_fixture.hpp"

namespace belfry::test {
namespace {

INSTANTIATE_TEST_SUITE_P(On, CInterface, testing::Values(std::nullopt, -1, 0, 2), name_of_driver);

TEST_P(CInterface, ATimerRunsOnceForEachArmNeverEarlyAndIsReleasedWhenFreed) {
  ASSERT_EQ(probe.make_timer(timers), 0);
  EXPECT_EQ(belfry_timer_disarm(probe.timer), BELFRY_GONE);
  TimePoint start;
  probe.on_run = [&] { EXPECT_GE(Clock::now() - start, 2ms); };
  for (int round = 1; round <= 3; ++round) {
    EXPECT_TRUE(belfry_timer_arm(probe.timer, INT64_MAX));
    start = Clock::now();
    EXPECT_TRUE(belfry_timer_arm(probe.timer, ns(2ms)));
    run_until([&] { return probe.runs == round; });
  }
  EXPECT_EQ(probe.releases, 0);
  belfry_timer_free(probe.timer);
  EXPECT_EQ(probe.releases, 1);
  EXPECT_EQ(probe.runs, 3);
}

TEST_P(CInterface, ADisarmTakesTheRunAwayAndKeepsTheTimer) {
  ASSERT_EQ(belfry_timer_new(timers, Probe::run, nullptr, &probe, &probe.timer), 0);
  EXPECT_TRUE(belfry_timer_arm(probe.timer, ns(1h)));
  EXPECT_EQ(belfry_timer_disarm(probe.timer), BELFRY_CANCELLED);
  EXPECT_EQ(belfry_timer_disarm(probe.timer), BELFRY_GONE);
  EXPECT_TRUE(belfry_timer_arm(probe.timer, INT64_MIN));
  run_until([&] { return probe.runs == 1; });
  belfry_timer_free(probe.timer);
}

TEST_P(CInterface, ATimersCallbackMayArmDisarmAndFreeIt) {
  probe.on_run = [&] {
    EXPECT_EQ(belfry_timer_disarm(probe.timer), BELFRY_RUNNING);
    EXPECT_TRUE(belfry_timer_arm(probe.timer, 0));
    if (probe.runs == 2) belfry_timer_free(probe.timer);
    EXPECT_EQ(probe.releases, 0);
  };
  ASSERT_EQ(probe.make_timer(timers), 0);
  belfry_timer_arm(probe.timer, 0);
  run_until_released();
  EXPECT_EQ(probe.runs, 3);
}

TEST_P(CInterface, ATimerMayOutliveItsScheduler) {
  ASSERT_EQ(probe.make_timer(timers), 0);
  belfry_timer_arm(probe.timer, ns(1h));
  free_now();
  EXPECT_EQ(probe.releases, 1);
  EXPECT_FALSE(belfry_timer_arm(probe.timer, 0));
  EXPECT_EQ(belfry_timer_disarm(probe.timer), BELFRY_GONE);
  belfry_timer_free(probe.timer);
  EXPECT_EQ(probe.releases, 1);
}

TEST_P(CInterface, ABadTimerGivesEinvalAndNoHandleAndDoesNotRelease) {
  auto* const stale = reinterpret_cast<belfry_timer*>(&probe);
  const auto refused = [&](int result) {
    return result == -EINVAL && std::exchange(probe.timer, stale) == nullptr;
  };
  probe.timer = stale;
  EXPECT_TRUE(refused(probe.make_timer(nullptr)));
  EXPECT_TRUE(refused(belfry_timer_new(timers, nullptr, Probe::release, &probe, &probe.timer)));
  EXPECT_EQ(belfry_timer_new(timers, Probe::run, Probe::release, &probe, nullptr), -EINVAL);
  free_now();
  EXPECT_EQ(probe.releases, 0);
}

TEST_P(CInterface, AReleaseDuringFreeMayFreeItsTimerButMakeNoOther) {
  Probe late;
  probe.on_release = [&] {
    belfry_timer_free(probe.timer);
    EXPECT_EQ(late.make_timer(timers), -ECANCELED);
    EXPECT_EQ(belfry_loop_timeout_ms(timers), -1);
  };
  ASSERT_EQ(probe.make_timer(timers), 0);
  free_now();
  EXPECT_EQ(probe.releases, 1);
  EXPECT_EQ(late.timer, nullptr);
  EXPECT_EQ(late.releases, 0);
}

TEST(CService, FreeingATimerWaitsForItsRunWhichMayGoOnUsingIt) {
  belfry_timers* service = nullptr;
  ASSERT_EQ(belfry_service_new(1, &service), 0);
  Gate gate;
  Probe probe;
  probe.on_run = [&] {
    gate.pass();
    eventually([&] { return !belfry_timer_arm(probe.timer, 0); });
  };
  ASSERT_EQ(probe.make_timer(service), 0);
  belfry_timer_arm(probe.timer, 0);
  gate.await_arrival();
  BlockingCall call([&] {
    belfry_timer_free(probe.timer);
    EXPECT_EQ(probe.releases, 1);
  });
  EXPECT_TRUE(call.blocks());
  gate.open();
  call.join();
  EXPECT_EQ(probe.runs, 1);
  belfry_free(service);
}

TEST(CService, AReleaseMayFreeItsTimerAndWhatHoldsItThoughFreeRacesTheMaking) {
  struct Owner {
    belfry_timer* timer;
    Count* released;
  };
  const auto release = [](void* arg) {
    const std::unique_ptr<Owner> owner(static_cast<Owner*>(arg));
    EXPECT_NE(owner->timer, nullptr);
    belfry_timer_free(owner->timer);
    ++*owner->released;
  };
  for (int round = 0; round < repeats(100); ++round) {
    belfry_timers* service = nullptr;
    ASSERT_EQ(belfry_service_new(1, &service), 0);
    Count made = 0;
    Count released = 0;
    Probe maker;
    maker.on_run = [&] {
      for (;; ++made) {
        auto* const owner = new Owner{nullptr, &released};
        const int result = belfry_timer_new(service, Probe::run, release, owner, &owner->timer);
        if (result == 0) continue;
        EXPECT_EQ(result, -ECANCELED);
        delete owner;
        return;
      }
    };
    ASSERT_EQ(maker.add_after(service, 0s), 0);
    eventually([&] { return made > 0; });
    belfry_free(service);
    ASSERT_EQ(released, made);
  }
}

}  // namespace
}  // namespace belfry::test
