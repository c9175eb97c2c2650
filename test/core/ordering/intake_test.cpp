#include "ordering/intake.hpp"

#include <cstddef>

#include "core/ordering/playing.hpp"

namespace belfry::detail {
namespace {

using Intakes = PlayingTheTimerThread;

TEST_F(Intakes, LeaveACommandInTheQueueUntilItsMarkComesUp) {
  const TimerId id = timers.run_after(1s, test::nothing);
  Budget budget;
  look_after(1s - 1ns);
  EXPECT_FALSE(intake.has_overdue());
  EXPECT_EQ(intake.file_overdue(Priority::normal, budget), Progress::done);
  EXPECT_EQ(budget.left(), slice);
  look_after(1ns);
  EXPECT_TRUE(intake.has_overdue());
  EXPECT_EQ(intake.file_overdue(Priority::normal, budget), Progress::done);
  EXPECT_EQ(take_due(), Ids{id});
}

TEST_F(Intakes, LetNoFiledRunOvertakeACommand) {
  const TimerId first = timers.run_after(1s, test::nothing);
  const TimerId third = timers.run_after(2s, test::nothing);
  file_all();
  const TimerId second = timers.run_after(2s - 1ns, test::nothing);
  look_after(1h);
  EXPECT_EQ(take_due(), Ids{first});
  EXPECT_EQ(due_after(0s), (Ids{second, third}));
}

TEST_F(Intakes, KeepAMarkUntilItsPassIsComplete) {
  Ids ids;
  while (ids.size() < slice + 10) ids.push_back(timers.run_after(1s, test::nothing));
  look_after(1s);
  Budget budget;
  EXPECT_EQ(intake.file_overdue(Priority::normal, budget), Progress::unfinished);
  EXPECT_EQ(take_due(), Ids{});
  budget = Budget();
  EXPECT_EQ(intake.file_overdue(Priority::normal, budget), Progress::done);
  EXPECT_EQ(take_due(), ids);
}

TEST_F(Intakes, ReachAPostWithoutReadingTheTimeoutsOfItsPriority) {
  for (std::size_t i = 0; i < 4 * slice; ++i) timers.run_after(1h, test::nothing);
  const TimerId post = timers.post(test::nothing);
  look_after(0s);
  Budget budget(4);
  EXPECT_EQ(intake.file_overdue(Priority::normal, budget), Progress::done);
  EXPECT_EQ(take_due(), Ids{post});
}

TEST_F(Intakes, ReachAnUrgentTimerWithoutReadingLowerCommands) {
  for (std::size_t i = 0; i < 4 * slice; ++i) timers.post(test::nothing);
  const TimerId urgent = timers.after(0s).priority(Priority::critical).run(test::nothing);
  EXPECT_TRUE(intake.has_marks_above(Priority::high));
  look_after(0s);
  Budget budget(4);
  EXPECT_EQ(intake.file_overdue(Priority::critical, budget), Progress::done);
  EXPECT_EQ(take_due(Priority::critical), Ids{urgent});
  EXPECT_FALSE(intake.has_marks_above(Priority::normal));
}

TEST_F(Intakes, FindATimerByTheCommandThatItsSlotHadAlready) {
  const TimerId old = timers.after(1h).priority(Priority::high).run(test::nothing);
  timers.cancel(old);
  const TimerId heir = timers.run_after(1s, test::nothing);
  ASSERT_EQ(index_of(key_of(heir)), index_of(key_of(old)));
  look_after(1s);
  EXPECT_FALSE(intake.is_overdue(Priority::normal));
  EXPECT_TRUE(intake.is_overdue(Priority::high));
  EXPECT_EQ(due_after(0s), Ids{heir});
}

TEST_F(Intakes, WakeAheadOfAMarkThatIsSoonerThanTheAlarm) {
  timers.run_after(1s, test::nothing);
  look_after(0s);
  const PerClock<Instant> times = intake.announce_sleep({in(1h), never, never}, 1ms);
  EXPECT_EQ(times[ClockKind::steady], in(1s - 1ms));
}

}  // namespace
}  // namespace belfry::detail
