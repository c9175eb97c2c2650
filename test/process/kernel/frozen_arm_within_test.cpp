// arm_within often leaves the run ahead where it is, which a frozen thread may not have announced.

#include "process/kernel/frozen.hpp"

namespace belfry::test {
namespace {

using ArmWithinAndAFrozenCall = BesideAFrozenCall;
INSTANTIATE_TEST_SUITE_P(On, ArmWithinAndAFrozenCall, service_and_virtual_time(),
                         testing::PrintToStringParamName());

TEST_P(ArmWithinAndAFrozenCall, AnArmForASoonerTimeDoesNotHideIt) {
  expect_a_run_at_each_point(
      idle_timer(), [&] { timer.arm(20us); }, [&] { return timer.arm_within(30us); });
}

TEST_P(ArmWithinAndAFrozenCall, AnotherArmWithinDoesNotHideIt) {
  const auto arm_within = [&] { return timer.arm_within(30us); };
  expect_a_run_at_each_point(timer_an_hour_ahead(), arm_within, arm_within);
}

}  // namespace
}  // namespace belfry::test
