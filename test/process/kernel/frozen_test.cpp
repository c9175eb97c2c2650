// No call relies on a command that a frozen thread has yet to send, or on a lock that it holds.

#include "process/kernel/frozen.hpp"

namespace belfry::test {
namespace {

using AFrozenCall = BesideAFrozenCall;
INSTANTIATE_TEST_SUITE_P(On, AFrozenCall, service_and_virtual_time(),
                         testing::PrintToStringParamName());

TEST_P(AFrozenCall, AnArmHidesNoArmForALaterTime) {
  expect_a_run_at_each_point(
      idle_timer(), [&] { timer.arm(20us); }, [&] { return timer.arm(30us); });
}

TEST_P(AFrozenCall, AnArmHidesNoArmForASoonerTime) {
  expect_a_run_at_each_point(
      idle_timer(), [&] { timer.arm(30min); }, [&] { return timer.arm(30us); });
}

TEST_P(AFrozenCall, AnArmHidesNoDisarmAndArm) {
  const auto disarm_and_arm = [&] {
    timer.disarm();
    return timer.arm(30us);
  };
  expect_a_run_at_each_point(idle_timer(), [&] { timer.arm(20us); }, disarm_and_arm);
}

TEST_P(AFrozenCall, AnArmHidesNoReset) {
  expect_a_run_at_each_point(
      timer_an_hour_ahead(), [&] { timer.arm(30min); },
      [&] { return timers().reset(timer.id(), 30us); });
}

TEST_P(AFrozenCall, ADisarmHidesNoArm) {
  expect_a_run_at_each_point(
      timer_an_hour_ahead(), [&] { timer.disarm(); }, [&] { return timer.arm(30us); });
}

TEST_P(AFrozenCall, AResetHidesNoReset) {
  expect_a_run_at_each_point(
      timer_an_hour_ahead(), [&] { timers().reset(timer.id(), 20us); },
      [&] { return timers().reset(timer.id(), 30us); });
}

TEST_P(AFrozenCall, AResetHidesNoSetInterval) {
  expect_a_run_at_each_point(
      timer_an_hour_ahead(), [&] { timers().reset(timer.id(), 30min); },
      [&] { return timers().set_interval(timer.id(), 30us); });
}

TEST_P(AFrozenCall, ASetIntervalHidesNoRefresh) {
  const auto refresh_if_it_is_set = [&] {
    return timers().remaining(timer.id()) < 1min && timers().refresh(timer.id());
  };
  expect_a_run_at_each_point(
      timer_an_hour_ahead(), [&] { timers().set_interval(timer.id(), 1ms); }, refresh_if_it_is_set);
}

TEST_P(AFrozenCall, AResetHidesNoTimerThatIsAddedInPlaceOfItsOwn) {
  TimerId id;
  const auto replace = [&] {
    timers().cancel(id);
    return static_cast<bool>(timers().run_after(30us, counted()));
  };
  expect_a_run_at_each_point([&] { id = timers().run_after(1h, nothing); },
                             [&] { timers().reset(id, 30min); }, replace);
}

TEST_P(AFrozenCall, AnAddHidesNoResetOfItsTimerThatInspectFound) {
  const auto find_and_reset = [&] {
    bool moved = false;
    timers().inspect([&](const TimerInfo& info) {
      if (info.time > 1min) moved = timers().reset(info.id, 30us);
    });
    return moved;
  };
  TimerId id;
  expect_a_run_at_each_point([&] { timers().cancel(id); },
                             [&] { id = timers().run_after(1h, [&] { ++runs; }); }, find_and_reset);
}

/// The timer thread of a service ends a member of a group, and must then run another timer.
class AFrozenAddToAGroup : public BesideAFrozenCall {
 protected:
  void expect_no_stall_after(const Executor& executor) {
    TimerGroup group(timers());
    const Schedule later = timers().after(1h).in(group);
    TimerId member;
    TimerId joiner;
    const auto prepare = [&] {
      timers().cancel(joiner);
      member = later.via(executor).run(nothing);
    };
    const auto end_the_member = [&] {
      EXPECT_TRUE(timers().reset(member, 0s));
      return static_cast<bool>(timers().after(10us).via(Executor::direct()).run(counted()));
    };
    expect_a_run_at_each_point(prepare, [&] { joiner = later.run(forbidden); }, end_the_member);
  }
};
INSTANTIATE_TEST_SUITE_P(On, AFrozenAddToAGroup, testing::Values(driver_kinds().front()),
                         testing::PrintToStringParamName());

TEST_P(AFrozenAddToAGroup, StallsNoTimerWhenAMembersTaskIsCalledInItsSubmit) {
  expect_no_stall_after([](Task task) { task(); });
}

TEST_P(AFrozenAddToAGroup, StallsNoTimerWhenAMembersTaskIsDropped) {
  expect_no_stall_after([](Task /*dropped*/) {});
}

TEST_P(AFrozenAddToAGroup, StallsNoTimerWhenAMemberRunsOnTheTimerThread) {
  expect_no_stall_after(Executor::direct());
}

}  // namespace
}  // namespace belfry::test
