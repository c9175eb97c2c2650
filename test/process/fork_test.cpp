#include <cstddef>
#include <memory>
#include <stop_token>
#include <vector>

#include "process/child.hpp"
#include "process/messages/sink.hpp"
#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/proc.hpp"
#include "support/service.hpp"

namespace belfry::test {
namespace {

void expect_to_be_inert(Scheduler& timers, TimerId inherited) {
  EXPECT_TRUE(timers.stopped());
  EXPECT_EQ(timers.size(), 0U);
  EXPECT_FALSE(timers.post(forbidden));
  EXPECT_FALSE(timers.reset(inherited, 0s));
  EXPECT_FALSE(timers.remaining(inherited));
  EXPECT_EQ(timers.cancel_and_wait(inherited), CancelResult::gone);
}

TEST_P(EveryDriver, IsInertInAForkedChildAndUnharmedInTheParent) {
  Count runs = 0;
  Count deaths = 0;
  const std::stop_source source;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  ScopedTimer handle =
      timers.after(1h).stop_on(source.get_token()).run_scoped([&, mortal = Mortal(deaths)] {
        ++runs;
      });
  driver.run_for(0s);
  await_sleep_of_threads();

  EXPECT_TRUE(succeeds_in_a_child([&] {
    expect_to_be_inert(timers, handle.id());
    source.request_stop();
    handle = {};
    driver.destroy();
    EXPECT_EQ(runs, 0);
    EXPECT_EQ(deaths, 0);
  }));

  EXPECT_TRUE(timers.reset(handle.id(), 1ms));
  driver.run_all();
  EXPECT_EQ(runs, 1);
}

TEST_P(EveryDriver, SaysOnceInEachForkedChildThatItRefusesAdds) {
  const auto made = make_driver();
  Driver& driver = *made;
  driver.run_for(0s);
  await_sleep_of_threads();
  const auto expect_one_line = [&] {
    const Sink sink(Kind::pipe);
    sink.become_stderr();
    EXPECT_EQ(driver.timers().cancel(TimerId{}), CancelResult::gone);
    EXPECT_EQ(sink.take(), "");
    EXPECT_FALSE(driver.timers().post(forbidden));
    EXPECT_EQ(sink.take(),
              "belfry: an add was refused: this scheduler was made before a fork; make a new one "
              "in the child\n");
    EXPECT_FALSE(driver.timers().run_every(1s, forbidden));
    EXPECT_EQ(sink.take(), "");
  };
  EXPECT_TRUE(succeeds_in_a_child([&] {
    expect_one_line();
    EXPECT_TRUE(succeeds_in_a_child(expect_one_line));
  }));
}

TEST(Fork, AChildDoesNotWaitForARunThatItDidNotInherit) {
  Gate gate;
  auto timers = std::make_unique<TimerService>(Options{.workers = 1});
  const TimerId id = block_a_worker(*timers, gate);
  await_sleep_of_threads();
  EXPECT_TRUE(succeeds_in_a_child([&] {
    expect_to_be_inert(*timers, id);
    timers->stop(Stop::run_due);
    timers.reset();
  }));
  gate.open();
}

TEST(Fork, AChildNeitherRunsNorConsumesWhatIsDueInItsParentsLoop) {
  int runs = 0;
  std::vector<Task> tasks;
  auto loop = std::make_unique<TimerLoop>();
  loop->post([&] { ++runs; });
  loop->take_due(tasks);
  loop->post([&] { ++runs; });
  EXPECT_TRUE(succeeds_in_a_child([&] {
    tasks.at(0)();
    EXPECT_EQ(loop->run_due(), 0U);
    EXPECT_EQ(loop->take_due(tasks), 0U);
    EXPECT_EQ(loop->timeout_ms(), -1);
    loop.reset();
    EXPECT_EQ(runs, 0);
  }));
  EXPECT_TRUE(is_readable(loop->fd()));
  loop->run_due();
  tasks.at(0)();
  EXPECT_EQ(runs, 2);
}

TEST(Fork, FromACallbackLeavesTheRestOfTheBatchToTheParent) {
  pid_t child = -1;
  Count deaths = 0;
  TimerLoop loop;
  loop.post([&, mortal = Mortal(deaths)] { child = fork_child(); });
  loop.post([mortal = Mortal(deaths)] {});
  const std::size_t runs = loop.run_due();
  EXPECT_EQ(runs, child == 0 ? 1U : 2U);
  EXPECT_EQ(deaths, child == 0 ? 0 : 2);
  if (child == 0) leave_child();
  EXPECT_TRUE(succeeds(child));
}

TEST(Fork, FromAMembersDestructorLeavesTheRestOfTheCloseToTheParent) {
  pid_t child = -1;
  Count deaths = 0;
  TimerLoop loop;
  TimerGroup group(loop);
  const auto fork_once = [&] {
    if (++deaths == 1) child = fork_child();
  };
  for (int i = 0; i < 3; ++i) loop.after(1h).in(group).run([last = on_destruction(fork_once)] {});
  group.close_and_wait();
  EXPECT_EQ(deaths, child == 0 ? 1 : 3);
  if (child == 0) leave_child();
  EXPECT_TRUE(succeeds(child));
}

// ThreadSanitizer lets a child start threads only if its parent had none, hence the loop.
TEST(Fork, NewSchedulersWorkInTheChild) {
  TimerLoop inherited;
  inherited.post(nothing);
  EXPECT_TRUE(succeeds_in_a_child([] {
    TimerService service;
    await_a_run(service);
    LoopDriver driver;
    driver.run_for(1ms);
    EXPECT_EQ(driver.timers().stats().runs, 1U);
  }));
}

TEST(Fork, TheChildGetsANewShared) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    Scheduler& inherited = shared();
    await_a_run(inherited);
    if (BELFRY_THREAD_SANITIZER) dynamic_cast<TimerService&>(inherited).stop();  // as above
    eventually([] {
      return threads_named("belfry-").size() ==
             (BELFRY_THREAD_SANITIZER ? 0 : default_workers() + 1);
    });
    await_sleep_of_threads();
    EXPECT_TRUE(succeeds_in_a_child([&] {
      EXPECT_TRUE(inherited.stopped());
      EXPECT_NE(&shared(), &inherited);
      await_a_run(shared());
    }));
  }));
}

}  // namespace
}  // namespace belfry::test
