#include "timer_queue/timer_queue.hpp"

#include "core/timer_queue/timer_thread_fixture.hpp"

namespace belfry::detail {
namespace {

using TimerQueues = PlayingTheTimerThread;

TEST_F(TimerQueues, GiveTheMostOverdueFirstAcrossClocks) {
  const TimerId third = timers.run_after(3s, test::nothing);
  const TimerId first = timers.run_at(timers.now<test::WallClock>() + 1s, test::nothing);
  const TimerId second = timers.run_at(timers.now<BootClock>() + 2s, test::nothing);
  timers.run_after(3s + 1ns, test::nothing);
  EXPECT_EQ(due_after(3s), (Ids{first, second, third}));
  EXPECT_TRUE(timers.state_of(first).is(Phase::due));
}

TEST_F(TimerQueues, HearOfTheFirstPostponementAndFindTheNextWithoutACommand) {
  const TimerId id = timers.run_after(1s, test::nothing);
  read_all();
  timers.reset(id, 2s);
  EXPECT_EQ(earliest_queued(), in(1s));
  read_all();
  timers.reset(id, 5s);
  EXPECT_EQ(earliest_queued(), never);
  read_all();
  EXPECT_EQ(timer_queue.wakeup(ClockKind::steady).time(), in(2s));
  EXPECT_EQ(timer_queue.exact_wakeup_times(Budget())[ClockKind::steady], in(5s));
  EXPECT_EQ(due_after(5s - 1ns), Ids{});
  EXPECT_EQ(due_after(1ns), Ids{id});
}

TEST_F(TimerQueues, InsertTheNextPointOfAGridAsItsRunIsDispatched) {
  const TimerId id = timers.run_every(1s, test::nothing);
  ASSERT_EQ(due_after(1s), Ids{id});
  EXPECT_TRUE(timers.state_of(id).has(Flag::registered));
  EXPECT_EQ(timer_queue.wakeup(ClockKind::steady).time(), in(1s));
}

TEST_F(TimerQueues, ForgetThatPointIfItComesUpBeforeTheRunIsOver) {
  const TimerId id = timers.run_every(1s, test::nothing);
  ASSERT_EQ(due_after(1s), Ids{id});
  EXPECT_EQ(due_after(1s), Ids{});
  EXPECT_FALSE(timers.state_of(id).has(Flag::registered));
  EXPECT_EQ(timer_queue.wakeup(ClockKind::steady).time(), never);
}

TEST_F(TimerQueues, UnlinkADueOrBackloggedRunThatIsCancelled) {
  const Ids ids{timers.post(test::nothing), timers.post(test::nothing)};
  read_all();
  PerClock<Instant> now = timer_queue.now();
  Budget budget;
  TimerQueue::Candidate first = timer_queue.first_due(Priority::normal, now, budget).value();
  ASSERT_TRUE(timer_queue.add_to_backlog(first));
  EXPECT_TRUE(timer_queue.may_have_due() && timer_queue.has_backlog(Priority::normal));
  for (const TimerId id : ids) timers.cancel(id);
  read_all();
  EXPECT_FALSE(timer_queue.may_have_due() || timer_queue.has_backlog(Priority::normal));
}

}  // namespace
}  // namespace belfry::detail
