#include "ordering/agenda.hpp"

#include <cstddef>
#include <vector>

#include "core/undriven.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

class Agendas : public testing::Test {
 protected:
  using Ids = std::vector<TimerId>;

  [[nodiscard]] Reading reading() const { return {timers.core().clocks.now()}; }
  [[nodiscard]] Instant in(Duration delay) const {
    return timers.core().clocks.now(ClockKind::steady) + delay;
  }
  void drain() {
    const Reading now = reading();
    agenda.drain_all(&now);
  }
  bool collect(Priority priority = Priority::normal) {
    Budget budget;
    return agenda.collect(priority, budget);
  }
  Ids take_due(Priority priority = Priority::normal) {
    Ids ids;
    for (; agenda.has_due(priority); agenda.pop_due(priority)) {
      ids.push_back(timers.core().id_of(agenda.first_due(priority).run.key));
    }
    return ids;
  }
  Ids due_after(Duration time) {
    timers.pass(time);
    drain();
    EXPECT_TRUE(collect());
    return take_due();
  }

  Undriven timers;
  Agenda agenda{timers.core()};
};

TEST_F(Agendas, ListTheMostOverdueFirstAcrossClocks) {
  const TimerId third = timers.run_after(3s, test::nothing);
  const TimerId first = timers.run_at(timers.now<test::WallClock>() + 1s, test::nothing);
  const TimerId second = timers.run_at(timers.now<BootClock>() + 2s, test::nothing);
  timers.run_after(3s + 1ns, test::nothing);
  EXPECT_EQ(due_after(3s), (Ids{first, second, third}));
  EXPECT_EQ(timers.phase_of(first), Phase::ready);
}

TEST_F(Agendas, CollectNothingBeyondTheReadingOfACompletePass) {
  Ids ids;
  while (ids.size() < slice + 10) ids.push_back(timers.run_after(1s, test::nothing));
  timers.pass(1s);
  const Reading now = reading();
  for (const Priority priority : by_urgency) {
    EXPECT_EQ(agenda.drain(priority, &now), priority != Priority::normal);
  }
  EXPECT_TRUE(collect() && take_due().empty());
  EXPECT_TRUE(agenda.drain(Priority::normal, &now));
  while (!collect()) EXPECT_TRUE(agenda.behind(Priority::normal));
  EXPECT_EQ(take_due(), ids);
}

// Otherwise each round could merely finish what the way to sleep began, for as long as a flood
// lasts.
TEST_F(Agendas, DoNotCountAPassThatBeganWithoutAReading) {
  const TimerId due = timers.run_at(timers.now<BootClock>() + 1s, test::nothing);
  for (std::size_t i = 0; i < slice; ++i) timers.run_after(1h, test::nothing);
  timers.pass(1s);
  ASSERT_FALSE(agenda.drain(Priority::normal, nullptr));
  const Reading now = reading();
  for (const Priority priority : by_urgency) {
    while (!agenda.drain(priority, &now)) {
    }
  }
  EXPECT_TRUE(collect());
  EXPECT_EQ(take_due(), Ids{due});
}

TEST_F(Agendas, CollectNoFurtherThanAHigherPriorityHasLooked) {
  const TimerId id = timers.run_after(1s, test::nothing);
  timers.pass(1s);
  const Reading now = reading();
  ASSERT_TRUE(agenda.drain(Priority::normal, &now));
  EXPECT_TRUE(collect() && take_due().empty());
  EXPECT_EQ(due_after(0s), Ids{id});
}

TEST_F(Agendas, ReachAnUrgentTimerWithoutReadingLowerCommands) {
  for (std::size_t i = 0; i < 4 * slice; ++i) timers.post(test::nothing);
  const TimerId urgent = timers.after(0s).priority(Priority::critical).run(test::nothing);
  EXPECT_TRUE(agenda.may_be_outranked(Priority::high));
  const Reading now = reading();
  EXPECT_TRUE(agenda.drain(Priority::critical, &now) && collect(Priority::critical));
  EXPECT_EQ(take_due(Priority::critical), Ids{urgent});
  EXPECT_FALSE(agenda.has_waiting());
}

TEST_F(Agendas, FindAPostponementWithoutACommand) {
  const TimerId id = timers.run_after(1s, test::nothing);
  drain();
  drain();
  timers.reset(id, 5s);
  agenda.drain_all(nullptr);
  EXPECT_EQ(agenda.wake(ClockKind::steady).time(), in(1s));
  EXPECT_EQ(agenda.exact_wake_times(Budget())[ClockKind::steady], in(5s));
  EXPECT_EQ(due_after(5s - 1ns), Ids{});
  EXPECT_EQ(due_after(1ns), Ids{id});
}

TEST_F(Agendas, UnlinkADueOrHeldBackRunThatIsCancelled) {
  const Ids ids{timers.post(test::nothing), timers.post(test::nothing)};
  drain();
  ASSERT_TRUE(collect());
  agenda.hold_back_first_due(Priority::normal);
  EXPECT_TRUE(agenda.has_due(Priority::normal) && agenda.has_held_back(Priority::normal));
  for (const TimerId id : ids) timers.cancel(id);
  drain();
  EXPECT_FALSE(agenda.has_due(Priority::normal) || agenda.has_held_back(Priority::normal));
}

TEST_F(Agendas, TakeBackARunThatWasLent) {
  const TimerId id = timers.run_after(1ms, test::nothing);
  drain();
  EXPECT_FALSE(agenda.lend(in(1ms - 1ns)).run);
  const DueRun lent = agenda.lend(in(1ms)).run.value();
  EXPECT_EQ(timers.phase_of(id), Phase::ready);
  agenda.recall(lent);
  EXPECT_EQ(due_after(1ms - 1ns), Ids{});
  EXPECT_EQ(due_after(1ns), Ids{id});
}

TEST_F(Agendas, LendNoRunWithAnExecutorOfItsOwn) {
  timers.after(1ms).via(Executor::direct()).run(test::nothing);
  drain();
  const Agenda::Loan loan = agenda.lend(in(1s));
  EXPECT_TRUE(!loan.run && loan.routed_elsewhere);
}

}  // namespace
}  // namespace belfry::detail
