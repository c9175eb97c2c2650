#include <algorithm>
#include <cstddef>
#include <functional>
#include <latch>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/service.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

/// Adds timers that are due at once, and spell "abcdef" if they run in order.
void add_mixed_priorities(Scheduler& timers, std::string& order) {
  const auto write = [&order](char letter) { order += letter; };
  const Schedule now = timers.after(0s);
  now.priority(Priority::low).run(write, 'f');
  now.run(write, 'c');
  now.priority(Priority::high).run(write, 'b');
  now.priority(Priority::normal).run(write, 'd');
  timers.post([write] { write('e'); });
  now.priority(Priority::critical).run(write, 'a');
}

void repost_for_ever(Scheduler& timers, const std::function<void()>& work) {
  timers.post([&timers, &work] {
    work();
    repost_for_ever(timers, work);
  });
}

using Order = OnVirtualTime;

TEST_F(Order, TheHigherPriorityStartsFirst) {
  add_mixed_priorities(timers, order);
  timers.advance(0s);
  EXPECT_EQ(order, "abcdef");
}

TEST(OrderOnAPool, TheHigherPriorityStartsFirst) {
  std::string order;
  Gate gate;
  TimerService timers({.workers = 1});
  block_a_worker(timers, gate);
  add_mixed_priorities(timers, order);
  await_dispatch(timers);
  gate.open();
  timers.stop(Stop::run_due);
  EXPECT_EQ(order, "abcdef");
}

TEST(OrderOnTheTimerThread, TheHigherPriorityStartsFirst) {
  std::string order;
  Gate gate;
  TimerService timers({.workers = 0});
  block_a_worker(timers, gate);
  add_mixed_priorities(timers, order);
  gate.open();
  timers.stop(Stop::run_due);
  EXPECT_EQ(order, "abcdef");
}

TEST(OrderInALoop, TheHigherPriorityStartsFirst) {
  std::string order;
  TimerLoop loop;
  add_mixed_priorities(loop, order);
  loop.run_due();
  EXPECT_EQ(order, "abcdef");
}

TEST(OrderOnAPool, AnUrgentTimerOvertakesALongBacklog) {
  int ran_before = 0;
  Gate gate;
  TimerService timers({.workers = 1});
  block_a_worker(timers, gate);
  for (int i = 0; i < 20'000; ++i) timers.post([&] { ++ran_before; });
  await_dispatch(timers);
  timers.after(0s).priority(Priority::high).run([&] { EXPECT_EQ(ran_before, 0); });
  await_dispatch(timers);
  gate.open();
  timers.stop(Stop::run_due);
  EXPECT_EQ(ran_before, 20'000);
}

TEST_F(Order, PriorityOrdersOnlyWhatIsDue) {
  timers.after(1s).priority(Priority::low).run(write('a'));
  timers.after(2s).priority(Priority::critical).run(write('b'));
  timers.advance(2s);
  timers.after(1s).priority(Priority::low).run(write('d'));
  timers.after(2s).priority(Priority::critical).run(write('c'));
  timers.stall(2s);
  timers.advance(0s);
  EXPECT_EQ(order, "abcd");
}

TEST_F(Order, OverdueTimersStartAsTheyCameDueOnAnyClock) {
  timers.run_after(4s, write('d'));
  timers.run_at(timers.now<WallClock>() + 3s, write('c'));
  timers.run_after(2s, write('b'));
  timers.run_at(timers.now<BootClock>() + 1s, write('a'));
  timers.stall(1min);
  timers.advance(0s);
  EXPECT_EQ(order, "abcd");
}

TEST_F(Order, DeadlinesOfEveryMagnitudeRunInOrder) {
  std::mt19937_64 random(1);
  Times delays(3000);
  for (Duration& delay : delays) {
    delay = Duration(random() >> 6U);
    delay /= Duration::rep{1} << random() % 58;
    timers.run_after(delay, record());
  }
  timers.advance(std::chrono::years{10});
  std::ranges::sort(delays);
  EXPECT_EQ(runs, delays);
}

TEST_P(EveryDriver, TiesRunInTheOrderAdded) {
  std::vector<int> ran;
  std::vector<int> expected;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  driver.as_callback([&] {
    const TimePoint deadline = timers.now() + 5ms;
    for (int i = 0; i < 1000; ++i) {
      const TimerId id = timers.run_at(deadline, [&ran, i] { ran.push_back(i); });
      if (i % 3 == 0) {
        timers.cancel(id);
      } else {
        expected.push_back(i);
      }
    }
  });
  driver.run_all();
  EXPECT_EQ(ran, expected);
}

TEST_F(Order, TiesAddedAtDifferentDistancesKeepTheirOrder) {
  char letter = 'a';
  for (const Duration distance : Times{1000h, 1h, 1s, 10ms, 100us, 1us, 1ns}) {
    timers.advance(1000h - distance - elapsed());
    timers.run_after(distance, write(letter++));
  }
  timers.advance(1ns);
  EXPECT_EQ(order, "abcdefg");
}

TEST_P(EveryDriver, OneThreadsPostsKeepTheirOrder) {
  std::vector<int> next(3);
  Count disorder = 0;
  Count runs = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  const BlockingCall producers([&] {
    on_threads(3, [&](int thread) {
      for (int i = 0; i < 3000; ++i) {
        driver.timers().post([&, thread, i] {
          disorder += next[static_cast<std::size_t>(thread)]++ == i ? 0 : 1;
          ++runs;
        });
      }
    });
  });
  driver.run_until([&] { return runs == 9000; });
  EXPECT_EQ(disorder, 0);
}

TEST(OrderOnAPool, ADueCallbackDoesNotWaitBehindABlockedOne) {
  TimerService timers({.workers = 4});
  for (int round = 0; round < 50; ++round) {
    std::latch all_running(5);
    const Schedule together = timers.at(Clock::now() + round * 20us);
    std::vector<ScopedTimer> blockers(4);
    for (ScopedTimer& blocker : blockers) {
      blocker = together.run_scoped([&] { all_running.arrive_and_wait(); });
    }
    all_running.arrive_and_wait();
  }
  EXPECT_EQ(timers.stats().runs, 200U);
}

TEST_P(EveryDriver, AZeroDelayLoopStarvesNobody) {
  Count runs = 0;
  std::function<void()> work;
  const auto made = make_driver();
  Driver& driver = *made;
  work = [&] { driver.be_slow(10us); };
  repost_for_ever(driver.timers(), work);
  driver.timers().run_after(5ms, [&] { ++runs; });
  driver.run_until([&] { return runs == 1; });
  EXPECT_GT(driver.timers().stats().runs, 1U);
}

TEST_P(EveryDriver, APeriodTooShortToKeepStarvesNobody) {
  for (const Repeat repeat : {Repeat::skip_missed, Repeat::catch_up, Repeat::fixed_delay}) {
    Count runs = 0;
    const auto made = make_driver();
    Driver& driver = *made;
    driver.timers().every(1ns, repeat).run([&](Tick& tick) {
      driver.be_slow(1ms);
      if (runs == 1) tick.stop();
    });
    driver.timers().run_after(5ms, [&] { ++runs; });
    driver.run_until([&] { return runs == 1; });
    EXPECT_GT(driver.timers().stats().runs, 1U);
  }
}

TEST(Starvation, EndlessCallbacksDoNotHoldUpStop) {
  const std::function<void()> work = nothing;
  for (const unsigned workers : {0U, 2U}) {
    for (const Stop mode : {Stop::cancel_pending, Stop::run_due}) {
      TimerService timers({.workers = workers});
      repost_for_ever(timers, work);
      timers.every(1ns, Repeat::catch_up).run(nothing);
      eventually([&] { return timers.stats().runs > 100; });
      timers.stop(mode);
      EXPECT_EQ(timers.size(), 0U);
    }
  }
}

}  // namespace
}  // namespace belfry::test
