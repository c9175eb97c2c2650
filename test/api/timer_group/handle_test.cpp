#include <memory>
#include <type_traits>
#include <utility>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

static_assert(!std::is_copy_constructible_v<TimerGroup> && !std::is_copy_assignable_v<TimerGroup>);
static_assert(std::is_nothrow_move_constructible_v<TimerGroup> &&
              std::is_nothrow_move_assignable_v<TimerGroup>);
static_assert(!std::is_convertible_v<Scheduler&, TimerGroup>);
static_assert(noexcept(std::declval<TimerGroup&>().close()));
static_assert(noexcept(std::declval<TimerGroup&>().close_and_wait()));
static_assert(noexcept(std::declval<const TimerGroup&>().size()));

class GroupHandle : public OnEachDriver {
 protected:
  std::unique_ptr<TimerGroup> group = std::make_unique<TimerGroup>(timers());
  const Schedule later = timers().after(1h).in(*group);
};
BELFRY_ON_EACH_DRIVER(GroupHandle);

TEST_P(GroupHandle, OneOfAnotherSchedulerIsRefused) {
  VirtualTimers other;
  EXPECT_TRUE(refuses("group", [&] { other.after(1s).in(*group).run(forbidden); }));
  EXPECT_EQ(other.size(), 0U);
  EXPECT_EQ(group->size(), 0U);
}

TEST_P(GroupHandle, TheDestructorClosesAndWaits) {
  later.run(counted());
  later.after(0s).run(gated());
  run_into_gate();
  EXPECT_TRUE(waits_for_gate([&] {
    group.reset();
    EXPECT_EQ(deaths, 2);
  }));
}

TEST_P(GroupHandle, AssigningOverItClosesAndWaits) {
  later.run(counted());
  later.after(0s).run(gated());
  run_into_gate();
  EXPECT_TRUE(waits_for_gate([&] {
    *group = TimerGroup(timers());
    EXPECT_EQ(deaths, 2);
  }));
  EXPECT_FALSE(later.run(forbidden));
  EXPECT_TRUE(later.in(*group).run(forbidden));
}

TEST_P(GroupHandle, AScheduleFollowsItsGroupThroughAMove) {
  later.run(counted());
  TimerGroup moved = std::move(*group);
  group.reset();
  TimerGroup assigned(timers());
  assigned = std::move(moved);
  TimerGroup& same = assigned;
  assigned = std::move(same);
  EXPECT_TRUE(later.run(counted()));
  EXPECT_EQ(assigned.size(), 2U);
  EXPECT_EQ(assigned.close(), 2U);
}

TEST_P(GroupHandle, OneThatWasMovedFromIsEmptyAndTakesNoMember) {
  later.run(forbidden);
  const TimerGroup moved = std::move(*group);
  EXPECT_FALSE(timers().after(0s).in(*group).run(counted()));
  EXPECT_FALSE(later.in(*group).make_timer(counted()).id());
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(group->size(), 0U);
  EXPECT_EQ(group->close(), 0U);
  EXPECT_EQ(group->close_and_wait(), 0U);
  EXPECT_EQ(moved.size(), 1U);
}

TEST_P(GroupHandle, OneThatWasDestroyedTakesNoMemberNorDoesItsSuccessor) {
  group.reset();
  const TimerGroup successor(timers());
  EXPECT_FALSE(later.run(counted()));
  EXPECT_FALSE(later.make_timer(counted()).id());
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(successor.size(), 0U);
}

TEST_P(GroupHandle, AnAddOverTheLimitDoesNotJoin) {
  restart({.max_timers = 1});
  TimerGroup limited(timers());
  const Schedule schedule = timers().after(1h).in(limited);
  schedule.run(forbidden);
  EXPECT_FALSE(schedule.try_run(forbidden));
  EXPECT_EQ(limited.size(), 1U);
  EXPECT_EQ(limited.close_and_wait(), 1U);
  EXPECT_FALSE(schedule.run(forbidden));
  EXPECT_TRUE(timers().run_after(1h, forbidden));
}

TEST_P(GroupHandle, MayOutliveItsScheduler) {
  later.run(counted());
  const Timer idle = later.make_timer(counted());
  driver->destroy();
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(group->size(), 0U);
  EXPECT_EQ(group->close_and_wait(), 0U);
}

TEST_P(GroupHandle, AMembersCallbackMayDestroyIt) {
  later.run(counted());
  later.after(0s).every(1ms).run([&, mortal = Mortal(deaths)] {
    group.reset();
    EXPECT_EQ(deaths, 1);
    ++runs;
  });
  driver->run_all();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(deaths, 2);
}

TEST_P(GroupHandle, AMembersCaptureMayOwnIt) {
  later.run(counted());
  later.after(0s).run([owned = std::move(group)] {});
  driver->run_all();
  EXPECT_EQ(deaths, 1);
}

TEST_P(GroupHandle, ItMayGoInsideItsOwnCloseWithTheCaptureThatOwnsIt) {
  TimerGroup& closing = *group;
  later.run(counted());
  later.run([owned = std::move(group)] {});
  later.run(counted());
  closing.close_and_wait();
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(timers().size(), 0U);
}

}  // namespace
}  // namespace belfry::test
