#include "ordering/agenda.hpp"

#include "core/ordering/playing.hpp"

namespace belfry::detail {
namespace {

using Agendas = PlayingTheTimerThread;

TEST_F(Agendas, GiveTheMostOverdueFirstAcrossClocks) {
  const TimerId third = timers.run_after(3s, test::nothing);
  const TimerId first = timers.run_at(timers.now<test::WallClock>() + 1s, test::nothing);
  const TimerId second = timers.run_at(timers.now<BootClock>() + 2s, test::nothing);
  timers.run_after(3s + 1ns, test::nothing);
  EXPECT_EQ(due_after(3s), (Ids{first, second, third}));
  EXPECT_TRUE(timers.state_of(first).is(Phase::due));
}

TEST_F(Agendas, HearOfTheFirstPostponementAndFindTheNextWithoutACommand) {
  const TimerId id = timers.run_after(1s, test::nothing);
  file_all();
  timers.reset(id, 2s);
  EXPECT_EQ(mark(), in(1s));
  file_all();
  timers.reset(id, 5s);
  EXPECT_EQ(mark(), never);
  file_all();
  EXPECT_EQ(agenda.wake(ClockKind::steady).time(), in(2s));
  EXPECT_EQ(agenda.exact_wake_times(Budget())[ClockKind::steady], in(5s));
  EXPECT_EQ(due_after(5s - 1ns), Ids{});
  EXPECT_EQ(due_after(1ns), Ids{id});
}

TEST_F(Agendas, FileTheNextPointOfAGridAsItsRunIsHandedOut) {
  const TimerId id = timers.run_every(1s, test::nothing);
  ASSERT_EQ(due_after(1s), Ids{id});
  EXPECT_TRUE(timers.state_of(id).has(Flag::known));
  EXPECT_EQ(agenda.wake(ClockKind::steady).time(), in(1s));
}

TEST_F(Agendas, ForgetThatPointIfItComesUpBeforeTheRunIsOver) {
  const TimerId id = timers.run_every(1s, test::nothing);
  ASSERT_EQ(due_after(1s), Ids{id});
  EXPECT_EQ(due_after(1s), Ids{});
  EXPECT_FALSE(timers.state_of(id).has(Flag::known));
  EXPECT_EQ(agenda.wake(ClockKind::steady).time(), never);
}

TEST_F(Agendas, UnlinkADueOrHeldBackRunThatIsCancelled) {
  const Ids ids{timers.post(test::nothing), timers.post(test::nothing)};
  file_all();
  PerClock<Instant> now = agenda.now();
  Budget budget;
  Agenda::Candidate first = agenda.first_due(Priority::normal, now, budget).value();
  ASSERT_TRUE(agenda.hold_back(first));
  EXPECT_TRUE(agenda.may_have_due() && agenda.has_held_back(Priority::normal));
  for (const TimerId id : ids) timers.cancel(id);
  file_all();
  EXPECT_FALSE(agenda.may_have_due() || agenda.has_held_back(Priority::normal));
}

}  // namespace
}  // namespace belfry::detail
