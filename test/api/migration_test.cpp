// What a program that comes from muduo, sylar or mutty writes here, and that it behaves the same.

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "support/proc.hpp"
#include "support/virtual_time.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

using FromMuduo = OnVirtualTime;
using FromSylar = OnVirtualTime;
using FromMutty = OnVirtualTime;

TEST_F(FromMuduo, RunAtRunAfterRunEveryAndCancelFromTheCallback) {
  timers.run_at(timers.now<WallClock>() + 1s, write('a'));
  timers.run_after(1.5s, write('b'));
  timers.cancel(timers.run_after(1.5s, forbidden));
  TimerId every;
  every = timers.run_every(2s, [&] {
    order += 'c';
    if (order.size() == 4) timers.cancel(every);
  });
  timers.advance(1min);
  EXPECT_EQ(order, "abcc");
}

TEST_F(FromMuduo, QueueInLoopRunsOnTheThreadThatPollsTheDescriptor) {
  std::thread::id ran_on;
  TimerLoop loop;
  const BlockingCall other([&] { loop.post([&] { ran_on = std::this_thread::get_id(); }); });
  while (is_readable(loop.fd(), -1) && loop.run_due() == 0) {
  }
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST_F(FromSylar, AddTimerAndAddConditionTimer) {
  auto condition = std::make_shared<int>();
  timers.run_after(500ms, write('a'));
  timers.run_every(1000ms, write('b'));
  timers.every(1100ms).guard(condition).run(write('c'));
  timers.advance(1500ms);
  condition.reset();
  timers.advance(1500ms);
  EXPECT_EQ(order, "abcbb");
}

TEST_F(FromSylar, RefreshAndResetFromNowOrNot) {
  const TimerId id = timers.run_every(1000ms, nothing);
  timers.advance(400ms);
  timers.refresh(id);
  EXPECT_EQ(timers.remaining(id), 1000ms);
  timers.advance(400ms);
  timers.set_interval(id, 2000ms, From::start);
  EXPECT_EQ(timers.remaining(id), 1600ms);
  timers.set_interval(id, 2000ms, From::now);
  EXPECT_EQ(timers.remaining(id), 2000ms);
}

TEST_F(FromSylar, NextTimerExpiredCallbacksHasTimerAndInsertedAtFront) {
  TimerLoop loop;
  std::vector<Task> expired;
  loop.run_after(1h, forbidden);
  EXPECT_EQ(loop.take_due(expired), 0U);
  EXPECT_GT(loop.next_due(), 50min);

  loop.run_after(2h, forbidden);
  EXPECT_FALSE(is_readable(loop.fd()));
  loop.post(write('a'));
  EXPECT_TRUE(is_readable(loop.fd()));

  ASSERT_EQ(loop.take_due(expired), 1U);
  expired[0]();
  EXPECT_EQ(order, "a");
  EXPECT_EQ(loop.size(), 2U);
}

TEST_F(FromSylar, AClockThatIsSetBackNeedsNoCheck) {
  timers.run_every(1s, record());
  timers.step_wall_clock(-2h);
  timers.advance(2s);
  EXPECT_EQ(runs, (Times{1s, 2s}));
}

TEST_F(FromMutty, RunAfterPerAtMostPriorityWith) {
  timers.run_after(1s, write('-'));
  timers.after(1s)
      .every(2s, Repeat::catch_up)
      .at_most(3)
      .priority(Priority::high)
      .run([this](char letter, int times) { order += letter + std::to_string(times); }, 'a', 7);
  timers.advance(1s);
  timers.stall(1min);
  timers.advance(1min);
  EXPECT_EQ(order, "a7-a7a7");
}

TEST_F(FromMutty, RunEveryStartsAtOnceAndTiesKeepTheirOrder) {
  for (const char letter : {'a', 'b', 'c'}) timers.after(0s).every(1s).run(write(letter));
  timers.advance(0s);
  EXPECT_EQ(order, "abc");
  timers.advance(2s);
  EXPECT_EQ(order, "abcabcabc");
}

TEST_F(FromMutty, RunThenSleepUntilTheNextTimer) {
  for (const bool take : {false, true}) {
    TimerLoop loop;
    loop.every(2ms).at_most(2).run(write('a'));
    for (int timeout = 0; timeout >= 0; timeout = loop.timeout_ms()) {
      let_time_pass(timeout * 1ms);
      std::vector<Task> tasks;
      if (take) {
        loop.take_due(tasks);
      } else {
        loop.run_due();
      }
      for (const Task& task : tasks) task();
    }
  }
  EXPECT_EQ(order, "aaaa");
}

}  // namespace
}  // namespace belfry::test
