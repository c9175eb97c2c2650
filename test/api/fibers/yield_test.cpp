// User code that switches stacks, and perhaps threads, in the middle of a call of Belfry's.

#include <unistd.h>

#include <array>
#include <boost/context/fiber.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

/// A stack that any thread may go on with.
class Fiber {
 public:
  /// Runs `body` up to its first yield.
  void start(std::function<void()> body) {
    other_side_ = {std::allocator_arg, boost::context::fixedsize_stack(std::size_t{1} << 20U),
                   [this, body = std::move(body)](boost::context::fiber&& caller) {
                     other_side_ = std::move(caller);
                     body();
                     return std::move(other_side_);
                   }};
    resume();
  }
  void resume() { other_side_ = std::move(other_side_).resume(); }
  void yield() { resume(); }
  void resume_on_a_new_thread() {
    on_threads(1, [this](int /*thread*/) { resume(); });
  }
  [[nodiscard]] bool has_ended() const { return !other_side_; }

 private:
  boost::context::fiber other_side_;
};

void expect_fresh_timers_to_be_cancelled(Scheduler& timers) {
  std::vector<TimerId> ids(200);
  for (int round = 0; round < 50; ++round) {
    for (TimerId& id : ids) id = timers.run_after(1h, forbidden);
    for (const TimerId id : ids) ASSERT_EQ(timers.cancel(id), CancelResult::cancelled);
  }
}

class Yielding : public testing::Test {
 protected:
  Task take_one() {
    std::vector<Task> due;
    loop->take_due(due);
    return due.at(0);
  }

  /// Starts a run on `fiber`, which yields once.
  TimerId start_a_run(Fiber& fiber) {
    const TimerId id = loop->post([&, mortal = Mortal(deaths)] { fiber.yield(); });
    fiber.start(take_one());
    return id;
  }

  Count deaths = 0;
  Fiber first;
  Fiber second;
  std::unique_ptr<TimerLoop> loop = std::make_unique<TimerLoop>();
};

TEST_F(Yielding, TwoTasksMayEndInTheOrderTheyBeganAndTheLoopEndsCleanly) {
  for (const bool from_another_thread : {false, true}) {
    loop = std::make_unique<TimerLoop>();
    start_a_run(first);
    start_a_run(second);
    first.resume();
    second.resume();
    EXPECT_EQ(deaths.exchange(0), 2);
    EXPECT_EQ(loop->size(), 0U);
    if (from_another_thread) {
      on_threads(1, [&](int /*thread*/) { loop.reset(); });
    } else {
      loop.reset();
    }
  }
}

TEST_F(Yielding, ATaskMayGoOnOnAnotherThreadWhileItsFirstAddsAndCancels) {
  for (int round = 0; round < 20; ++round) {
    loop->post([&] {
      const pid_t before = gettid();
      first.yield();
      EXPECT_NE(gettid(), before);
      expect_fresh_timers_to_be_cancelled(*loop);
    });
    first.start(take_one());
    const BlockingCall other([&] { first.resume(); });
    expect_fresh_timers_to_be_cancelled(*loop);
  }
  EXPECT_EQ(loop->size(), 0U);
  EXPECT_TRUE(counts_add_up(*loop));
}

TEST_F(Yielding, ATaskMayOutliveTheThreadThatItBeganOn) {
  on_threads(1, [&](int /*thread*/) { start_a_run(first); });
  on_threads(1, [&](int /*thread*/) { expect_fresh_timers_to_be_cancelled(*loop); });
  first.resume();
  EXPECT_EQ(deaths, 1);
  EXPECT_TRUE(counts_add_up(*loop));
}

TEST_F(Yielding, ASuspendedRunIsInProgressAndItsTimerGoesOnAfterIt) {
  const TimerId id = loop->after(0s).every(1h).run([&](Tick& tick) {
    first.yield();
    EXPECT_EQ(tick.again(0s), tick.count() == 1);
  });
  first.start(take_one());
  first.resume_on_a_new_thread();
  first.start(take_one());
  EXPECT_EQ(loop->cancel(id), CancelResult::running);
  first.resume_on_a_new_thread();
  EXPECT_EQ(loop->cancel_and_wait(id), CancelResult::gone);
  EXPECT_EQ(loop->size(), 0U);
}

TEST_F(Yielding, AThreadThatARunHasLeftStillWaitsForOtherRuns) {
  start_a_run(first);
  first.resume_on_a_new_thread();
  const pid_t this_thread = gettid();
  for (int round = 0; round < 3; ++round) {
    Gate gate;
    bool has_ended = false;
    const TimerId id = loop->after(0s).every(1h).run([&] {
      gate.pass();
      has_ended = true;
    });
    const BlockingCall runner(take_one());
    gate.await_arrival();
    const BlockingCall opener([&] {
      eventually([&] { return !loop->remaining(id) && is_asleep(this_thread); });
      gate.open();
    });
    loop->cancel_and_wait(id);
    EXPECT_TRUE(has_ended);
  }
}

TEST_F(Yielding, RunDueGoesOnWithItsBatchOnTheThreadThatACallbackMovedTo) {
  std::size_t runs = 0;
  for (int i = 0; i < 3; ++i) loop->post([&, mortal = Mortal(deaths)] { first.yield(); });
  first.start([&] { runs = loop->run_due(); });
  while (!first.has_ended()) {
    const BlockingCall other([&] { first.resume(); });
    expect_fresh_timers_to_be_cancelled(*loop);
  }
  EXPECT_EQ(runs, 3U);
  EXPECT_EQ(deaths, 3);
  EXPECT_TRUE(counts_add_up(*loop));
}

TEST_F(Yielding, AnExceptionAfterTheMoveGoesToOnError) {
  Strings errors;
  loop = std::make_unique<TimerLoop>(Options{
      .on_error = [&](TimerId, std::exception_ptr error) { errors.push_back(message_of(error)); }});
  loop->post([&] {
    first.yield();
    throw std::runtime_error("elsewhere");
  });
  first.start(take_one());
  first.resume_on_a_new_thread();
  EXPECT_EQ(errors, Strings{"elsewhere"});
  EXPECT_EQ(loop->size(), 0U);
}

TEST_F(Yielding, ACapturesDestructorOrAGuardsReleaseMayDoSoAfterARun) {
  std::shared_ptr<void> owner = on_destruction([&] { second.yield(); });
  loop->post([capture = on_destruction([&] { first.yield(); })] {});
  first.start(take_one());
  loop->after(0s).guard(owner).run([&] { owner.reset(); });
  second.start(take_one());
  for (Fiber* fiber : {&first, &second}) {
    ASSERT_FALSE(fiber->has_ended());
    const BlockingCall other([&] { fiber->resume(); });
    expect_fresh_timers_to_be_cancelled(*loop);
  }
  EXPECT_EQ(loop->size(), 0U);
  EXPECT_TRUE(counts_add_up(*loop));
}

using YieldingCaptures = OnEachDriver;
BELFRY_ON_EACH_DRIVER(YieldingCaptures);

TEST_P(YieldingCaptures, ADestructorMayGoOnOnAnotherThreadInsideACancel) {
  std::array<Fiber, 2> fibers;
  for (int round = 0; round < 10; ++round) {
    for (Fiber& fiber : fibers) {
      const TimerId id =
          timers().run_after(1h, [capture = on_destruction([&] { fiber.yield(); })] {});
      fiber.start([&, id] { EXPECT_EQ(timers().cancel(id), CancelResult::cancelled); });
    }
    for (Fiber& fiber : fibers) {
      const BlockingCall other([&] { fiber.resume(); });
      expect_fresh_timers_to_be_cancelled(timers());
    }
  }
  EXPECT_EQ(timers().size(), 0U);
  EXPECT_TRUE(counts_add_up(timers()));
}

TEST_P(YieldingCaptures, ADestructorMayGoOnOnAnotherThreadInsideTheSchedulersEnd) {
  Fiber fiber;
  for (int i = 0; i < 3; ++i) {
    timers().run_after(
        1h, [mortal = Mortal(deaths), capture = on_destruction([&] { fiber.yield(); })] {});
  }
  fiber.start([&] { driver->destroy(); });
  while (!fiber.has_ended()) fiber.resume_on_a_new_thread();
  EXPECT_EQ(deaths, 3);
}

TEST_P(YieldingCaptures, ADestructorMayGoOnOnAnotherThreadInsideAClose) {
  Fiber fiber;
  TimerGroup group(timers());
  for (int i = 0; i < 3; ++i) {
    timers().after(1h).in(group).run([capture = on_destruction([&] { fiber.yield(); })] {});
  }
  fiber.start([&] { EXPECT_EQ(group.close(), 3U); });
  while (!fiber.has_ended()) {
    EXPECT_LE(group.size(), 3U);
    const BlockingCall other([&] { fiber.resume(); });
    expect_fresh_timers_to_be_cancelled(timers());
  }
  EXPECT_EQ(group.size(), 0U);
}

TEST_P(YieldingCaptures, ATimerOnAFiberMayBeArmedWhileItIsSuspended) {
  Fiber fiber;
  Timer timer = timers().after(0s).via(strand.submit()).make_timer([&] {
    fiber.yield();
    ++runs;
  });
  timer.arm();
  for (int round = 0; round < 3; ++round) {
    fiber.start(next_task());
    EXPECT_EQ(timer.disarm(), CancelResult::running);
    EXPECT_TRUE(timer.arm());
    fiber.resume_on_a_new_thread();
  }
  EXPECT_EQ(timer.disarm_and_wait(), CancelResult::cancelled);
  EXPECT_EQ(runs, 3);
}

}  // namespace
}  // namespace belfry::test
