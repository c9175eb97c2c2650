#include <ctime>
#include <functional>
#include <memory>
#include <stop_token>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

class Closing : public OnEachDriver {
 protected:
  Schedule member(Duration delay) { return timers().after(delay).in(group); }

  TimerGroup group{timers()};
};
BELFRY_ON_EACH_DRIVER(Closing);

TEST_P(Closing, CancelsEveryKindOfMemberAndNoOtherTimer) {
  TimerGroup other(timers());
  const TimerId outsider = timers().run_after(1h, forbidden);
  const TimerId neighbour = member(1h).in(other).run(forbidden);
  member(1h).run(counted());
  member(1h).every(1h).try_run(counted());
  member(1h).at(WallClock::time_point::max()).run(counted());
  const ScopedTimer scoped = member(1h).run_scoped(counted());
  const Timer idle = member(1h).make_timer(counted());
  member(0s).via(strand.submit()).run(counted());
  const Task queued = next_task();

  EXPECT_EQ(group.size(), 6U);
  EXPECT_EQ(group.close(), 6U);
  EXPECT_EQ(deaths, 6);
  EXPECT_EQ(group.close(), 0U);
  queued();
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(group.size(), 0U);
  EXPECT_EQ(other.size(), 1U);
  EXPECT_TRUE(timers().remaining(outsider) && timers().remaining(neighbour));
  EXPECT_EQ(timers().stats().cancelled, 6U);
}

TEST_P(Closing, AMemberLeavesHoweverItEnds) {
  const std::stop_source source;
  const std::weak_ptr<int> expired = std::make_shared<int>();
  const TimerId cancelled = member(1h).run(forbidden);
  member(1h).stop_on(source.get_token()).run(forbidden);
  member(1h).run(forbidden);
  EXPECT_EQ(group.size(), 3U);
  timers().cancel(cancelled);
  source.request_stop();
  EXPECT_EQ(group.size(), 1U);

  member(0s).run(counted());
  member(0s).every(1ms).run([mortal = Mortal(deaths)](Tick& tick) { tick.stop(); });
  member(0s).guard(expired).run(counted());
  member(0s).via([](Task /*task*/) {}).run(counted());
  driver->run_until([&] { return deaths == 4; });
  driver->run_for(0s);
  EXPECT_EQ(group.size(), 1U);
  EXPECT_EQ(group.close(), 1U);
}

TEST_P(Closing, SparesTimersThatCameAfterItsFormerMembers) {
  for (int i = 0; i < 200; ++i) timers().cancel(member(1h).run(forbidden));
  driver->run_for(0s);
  for (int i = 0; i < 200; ++i) timers().every(1h).run(forbidden);
  EXPECT_EQ(group.close_and_wait(), 0U);
  EXPECT_EQ(timers().size(), 200U);
}

TEST_P(Closing, IsForGoodSoALaterAddGivesAnEmptyIdOrHandle) {
  const Schedule before = member(0s);
  EXPECT_EQ(group.close(), 0U);
  EXPECT_FALSE(before.run(counted()));
  EXPECT_FALSE(member(0s).try_run(counted()));
  EXPECT_FALSE(before.run_scoped(counted()).id());
  EXPECT_FALSE(before.make_timer(counted()).id());
  EXPECT_EQ(deaths, 4);
  EXPECT_EQ(group.size(), 0U);
  EXPECT_EQ(timers().size(), 0U);
  EXPECT_TRUE(counts_add_up(timers()));
}

TEST_P(Closing, ACallbackThatAddsItselfAgainCannotEscape) {
  std::function<void()> again = [&] {
    gate.pass();
    EXPECT_FALSE(member(0s).run(std::ref(again)));
    ++runs;
  };
  member(0s).run(std::ref(again));
  run_into_gate();
  group.close();
  open_gate();
  driver->run_all();
  EXPECT_EQ(runs, 1);
}

TEST_P(Closing, NeitherWaitsForARunningMemberNorCountsIt) {
  member(0s).every(1ms).run(gated());
  member(1h).run(forbidden);
  run_into_gate();
  EXPECT_EQ(group.close(), 1U);
  EXPECT_EQ(group.size(), 1U);
  EXPECT_TRUE(waits_for_gate([&] {
    EXPECT_EQ(group.close_and_wait(), 0U);
    EXPECT_EQ(deaths, 1);
    EXPECT_EQ(group.size(), 0U);
  }));
  EXPECT_EQ(runs, 1);
}

TEST_P(Closing, AndWaitingCancelsAllBeforeItWaitsForAny) {
  for (int i = 0; i < 300; ++i) {
    member(1h).run(counted());
    if (i == 150) member(0s).run(gated());
  }
  run_into_gate();
  const BlockingCall closer([&] {
    EXPECT_EQ(group.close_and_wait(), 300U);
    EXPECT_EQ(deaths, 301);
  });
  eventually([&] { return deaths == 300; });
  EXPECT_TRUE(closer.blocks());
  open_gate();
}

TEST_P(Closing, AndWaitingWaitsForACallableThatAnotherThreadIsDestroying) {
  const TimerId id = member(1h).run([capture = on_destruction([&] { gate.pass(); })] {});
  const BlockingCall destroyer([&] { timers().cancel(id); });
  gate.await_arrival();
  EXPECT_TRUE(waits_for_gate([&] { EXPECT_EQ(group.close_and_wait(), 0U); }));
}

TEST_P(Closing, AndWaitingHoldsEveryThreadThatCallsIt) {
  member(0s).run(gated());
  run_into_gate();
  const BlockingCall first([&] { group.close_and_wait(); });
  EXPECT_TRUE(first.blocks());
  EXPECT_TRUE(waits_for_gate([&] { group.close_and_wait(); }));
}

TEST_P(Closing, AndWaitingFromAMemberWaitsForTheOthersButNotForItself) {
  member(0s).via(strand.submit()).run([&] { group.close_and_wait(); });
  const Task closer = next_task();
  member(0s).run(gated());
  run_into_gate();
  EXPECT_TRUE(waits_for_gate([&] {
    closer();
    EXPECT_EQ(deaths, 1);
  }));
}

TEST_P(Closing, ACapturesDestructorMayUseTheGroup) {
  TimerId sibling;
  const auto meddle = [&] {
    timers().cancel(sibling);
    EXPECT_FALSE(member(0s).run(forbidden));
    EXPECT_LE(group.size(), 4U);
    group.close_and_wait();
  };
  member(1h).run(counted());
  member(1h).run([capture = on_destruction(meddle)] {});
  sibling = member(1h).run(counted());
  member(1h).run([capture = on_destruction(meddle)] {});
  group.close_and_wait();
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(timers().size(), 0U);
}

TEST_P(Closing, AnAddThatRacesItIsCancelledOrRefused) {
  for (int round = 0; round < repeats(300); ++round) {
    deaths = 0;
    Count accepted = 0;
    Count cancelled = 0;
    TimerGroup racing(timers());
    on_threads(3, [&](int thread) {
      for (int i = 0; i < 20; ++i) {
        const TimerId id = timers().after(1h).in(racing).run(counted());
        if (id) ++accepted;
        if (i % 3 == 0 && timers().cancel(id) == CancelResult::cancelled) ++cancelled;
        if (thread != 0 && i == round % 20) cancelled += static_cast<int>(racing.close_and_wait());
        EXPECT_LE(racing.size(), 60U);
      }
    });
    ASSERT_EQ(deaths, 60);
    ASSERT_LE(cancelled, accepted);
    ASSERT_EQ(racing.size(), 0U);
    ASSERT_EQ(timers().size(), 0U);
  }
  EXPECT_TRUE(counts_add_up(timers()));
}

TEST(ClosingOnAService, NoMemberRunsAfterTheWait) {
  TimerService timers({.workers = 2});
  for (int round = 0; round < repeats(2000); ++round) {
    Count deaths = 0;
    bool closed = false;
    TimerGroup group(timers);
    for (int i = 0; i < 4; ++i) {
      timers.after(0s).every(5us).in(group).run(
          [&, mortal = Mortal(deaths)] { EXPECT_FALSE(closed); });
    }
    spin_until(Clock::now() + round % 64 * 1us);
    group.close_and_wait();
    closed = true;
    ASSERT_EQ(deaths, 4);
  }
}

// A close that looked at every timer would cost some hundred times more than this allows.
TEST(ClosingAmongManyTimers, CostsLessForAThousandSmallGroupsThanAddingTheOthersDid) {
  VirtualTimers timers;
  const std::clock_t start = std::clock();
  for (int i = 0; i < 100'000; ++i) timers.run_every(1h, forbidden);
  const std::clock_t added = std::clock();
  for (int i = 0; i < 1000; ++i) {
    TimerGroup group(timers);
    timers.after(1h).in(group).run(forbidden);
    ASSERT_EQ(group.close_and_wait(), 1U);
  }
  EXPECT_LT(std::clock() - added, added - start);
}

TEST(ClosingFromEachMembersDestructor, DoesNotNestOnceForEach) {
  VirtualTimers timers;
  TimerGroup group(timers);
  for (int i = 0; i < 100'000; ++i) {
    timers.after(1h).in(group).run([closer = on_destruction([&] { group.close_and_wait(); })] {});
  }
  group.close();
  EXPECT_EQ(timers.size(), 0U);
}

// Each thread waits in each destructor until the other has entered one more, or has finished.
TEST(ClosingFromEachMembersDestructor, DoesNotNestOnceForEachWhenTwoThreadsTakeTurns) {
  VirtualTimers timers;
  TimerGroup group(timers);
  Count entries = 0;
  Count finished = 0;
  Count too_deep = 0;
  const auto close_in_turn = [&] {
    thread_local int depth = 0;
    const int entry = ++entries;
    while (entries == entry && finished == 0) std::this_thread::yield();
    if (++depth > 32) ++too_deep;
    group.close();
    --depth;
  };
  for (int i = 0; i < 200; ++i) {
    timers.after(1h).in(group).run([closer = on_destruction(close_in_turn)] {});
  }
  on_threads(2, [&](int /*thread*/) {
    group.close();
    ++finished;
  });
  EXPECT_EQ(timers.size(), 0U);
  EXPECT_EQ(too_deep, 0);
}

}  // namespace
}  // namespace belfry::test
