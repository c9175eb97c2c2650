#include <functional>
#include <memory>
#include <set>

#include "process/child.hpp"
#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

class Handles : public OnEachDriver {
 protected:
  /// Whether `body` passes in a child. A sanitizer's allocator does not survive a fork while
  /// another thread is inside it, so they must all be asleep.
  testing::AssertionResult in_a_child(const std::function<void()>& body) {
    for (const pid_t thread : threads_named("belfry-")) {
      eventually([=] { return is_asleep(thread); });
    }
    return succeeds_in_a_child(body);
  }
};
BELFRY_ON_EACH_DRIVER(Handles);

TEST_P(Handles, ThatOutliveTheirSchedulerKeepNoneOfItsDescriptorsOrThreads) {
  driver.reset();
  const std::set<int> before = open_descriptors();
  restart({.name = "outlived"});
  TimerGroup group(timers());
  const Schedule member = timers().after(1h).in(group);
  const ScopedTimer scoped = member.run_scoped(forbidden);
  Timer timer = member.make_timer(forbidden);
  member.after(0s).via(strand.submit()).run(forbidden);
  const Task task = next_task();
  driver->destroy();
  EXPECT_EQ(open_descriptors(), before);
  eventually([] { return threads_named("outlived").empty(); });
}

TEST_P(Handles, ThatOutliveTheirSchedulerLeaveTheNextOwnersOfItsDescriptorsAlone) {
  TimerGroup group(timers());
  Timer timer = timers().after(0s).in(group).make_timer(forbidden);
  timers().every(1ms).via(strand.submit()).run(forbidden);
  Task task = next_task();
  driver->destroy();

  TimerLoop successor;
  const std::set<int> descriptors = open_descriptors();
  EXPECT_FALSE(timer.arm());
  task();
  task = {};
  timer = {};
  group = TimerGroup(successor);
  EXPECT_FALSE(is_readable(successor.fd()));
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST_P(Handles, AreInertInAForkedChildAndUnharmedInTheParent) {
  auto group = std::make_unique<TimerGroup>(timers());
  const Schedule member = timers().after(1h).in(*group);
  Timer idle = member.make_timer(counted());
  Timer armed = member.make_timer(counted());
  armed.arm();
  member.after(0s).via(strand.submit()).run(counted());
  const Task task = next_task();

  EXPECT_TRUE(in_a_child([&] {
    EXPECT_FALSE(idle.arm(0s));
    EXPECT_FALSE(armed.remaining());
    EXPECT_EQ(armed.disarm(), CancelResult::gone);
    EXPECT_EQ(armed.disarm_and_wait(), CancelResult::gone);
    EXPECT_FALSE(member.run(forbidden));
    EXPECT_FALSE(timers().make_timer(forbidden).id());
    EXPECT_EQ(group->size(), 0U);
    EXPECT_EQ(group->close(), 0U);
    EXPECT_EQ(TimerGroup(timers()).close_and_wait(), 0U);
    timers().inspect([](const TimerInfo& info) { ADD_FAILURE() << info.name; });
    timers().trim();
    task();
    idle = {};
    driver->destroy();
    armed = {};
    group.reset();
    EXPECT_EQ(runs, 0);
    EXPECT_EQ(deaths, 0);
  }));

  EXPECT_EQ(group->size(), 3U);
  EXPECT_TRUE(idle.arm(0s));
  EXPECT_TRUE(timers().reset(armed.id(), 0s));
  task();
  await_runs(3);
}

TEST_P(Handles, InAForkedChildDoNotWaitForARunOrASubmitThatItDidNotInherit) {
  auto group = std::make_unique<TimerGroup>(timers());
  Timer timer = timers().after(0s).in(*group).via([](Task task) { task(); }).make_timer(gated());
  timer.arm();
  const BlockingCall running([&] { await_runs(1); });
  gate.await_arrival();
  EXPECT_TRUE(in_a_child([&] {
    EXPECT_EQ(timer.disarm_and_wait(), CancelResult::gone);
    EXPECT_EQ(timers().stats().oldest_run, 0s);
    group.reset();
    timer = {};
    if (auto* const service = dynamic_cast<TimerService*>(&timers())) {
      EXPECT_TRUE(service->stop_for(1h));
    }
  }));
  gate.open();
}

}  // namespace
}  // namespace belfry::test
