#include "timer_queue/command_reader.hpp"

#include <cstddef>

#include "core/timer_queue/timer_thread_fixture.hpp"

namespace belfry::detail {
namespace {

using CommandReaders = PlayingTheTimerThread;

TEST_F(CommandReaders, LeaveACommandInTheQueueUntilItsDeadlineComesUp) {
  const TimerId id = timers.run_after(1s, test::nothing);
  Budget budget;
  look_after(1s - 1ns);
  EXPECT_FALSE(reader.has_overdue());
  EXPECT_EQ(reader.read_overdue(Priority::normal, budget), Progress::done);
  EXPECT_EQ(budget.left(), steps_per_batch);
  look_after(1ns);
  EXPECT_TRUE(reader.has_overdue());
  EXPECT_EQ(reader.read_overdue(Priority::normal, budget), Progress::done);
  EXPECT_EQ(take_due(), Ids{id});
}

TEST_F(CommandReaders, LetNoRunThatWasReadOvertakeACommand) {
  const TimerId first = timers.run_after(1s, test::nothing);
  const TimerId third = timers.run_after(2s, test::nothing);
  read_all();
  const TimerId second = timers.run_after(2s - 1ns, test::nothing);
  look_after(1h);
  EXPECT_EQ(take_due(), Ids{first});
  EXPECT_EQ(due_after(0s), (Ids{second, third}));
}

TEST_F(CommandReaders, KeepAQueuedDeadlineUntilItsDrainIsComplete) {
  Ids ids;
  while (ids.size() < steps_per_batch + 10) ids.push_back(timers.run_after(1s, test::nothing));
  look_after(1s);
  Budget budget;
  EXPECT_EQ(reader.read_overdue(Priority::normal, budget), Progress::unfinished);
  EXPECT_EQ(take_due(), Ids{});
  budget = Budget();
  EXPECT_EQ(reader.read_overdue(Priority::normal, budget), Progress::done);
  EXPECT_EQ(take_due(), ids);
}

TEST_F(CommandReaders, ReachAPostWithoutReadingTheTimeoutsOfItsPriority) {
  for (std::size_t i = 0; i < 4 * steps_per_batch; ++i) timers.run_after(1h, test::nothing);
  const TimerId post = timers.post(test::nothing);
  look_after(0s);
  Budget budget(4);
  EXPECT_EQ(reader.read_overdue(Priority::normal, budget), Progress::done);
  EXPECT_EQ(take_due(), Ids{post});
}

TEST_F(CommandReaders, ReachAnUrgentTimerWithoutReadingLowerCommands) {
  for (std::size_t i = 0; i < 4 * steps_per_batch; ++i) timers.post(test::nothing);
  const TimerId urgent = timers.after(0s).priority(Priority::critical).run(test::nothing);
  EXPECT_TRUE(reader.has_deadlines_above(Priority::high));
  look_after(0s);
  Budget budget(4);
  EXPECT_EQ(reader.read_overdue(Priority::critical, budget), Progress::done);
  EXPECT_EQ(take_due(Priority::critical), Ids{urgent});
  EXPECT_FALSE(reader.has_deadlines_above(Priority::normal));
}

TEST_F(CommandReaders, FindATimerByTheCommandThatItsSlotHadAlready) {
  const TimerId old = timers.after(1h).priority(Priority::high).run(test::nothing);
  timers.cancel(old);
  const TimerId heir = timers.run_after(1s, test::nothing);
  ASSERT_EQ(index_of(key_of(heir)), index_of(key_of(old)));
  look_after(1s);
  EXPECT_FALSE(reader.is_overdue(Priority::normal));
  EXPECT_TRUE(reader.is_overdue(Priority::high));
  EXPECT_EQ(due_after(0s), Ids{heir});
}

TEST_F(CommandReaders, WakeAheadOfAQueuedDeadlineThatIsSoonerThanTheWakeupTime) {
  timers.run_after(1s, test::nothing);
  look_after(0s);
  const PerClock<Instant> times = reader.announce_sleep({in(1h), never, never}, 1ms);
  EXPECT_EQ(times[ClockKind::steady], in(1s - 1ms));
}

}  // namespace
}  // namespace belfry::detail
