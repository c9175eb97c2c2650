// Work that must not grow with the commands that wait, or with the timers that are not due.

#include <gtest/gtest.h>

#include <belfry/belfry.hpp>
#include <chrono>
#include <functional>
#include <future>
#include <latch>
#include <thread>
#include <utility>
#include <vector>

#include "step_counts/meter.hpp"

namespace work {
namespace {

using namespace std::chrono_literals;
using belfry::Priority;

/// This is more commands than a loop reads in one call.
constexpr int small_backlog = 16'000;
constexpr int growth_of_backlog = 8;

/// `steps_with` gives the work that is done with a backlog of some size.
void expect_no_growth(const std::function<Steps(int)>& steps_with) {
  const Steps with_small = steps_with(small_backlog);
  EXPECT_GT(with_small, 0);
  EXPECT_LE(steps_with(growth_of_backlog * small_backlog), 2 * with_small + 100);
}

/// The threads stay until the object goes, so that no other thread takes over a queue of theirs.
class Flood {
 public:
  Flood(const belfry::Schedule& schedule, int timers, int threads = 1) : added_(threads) {
    for (int thread = 0; thread < threads; ++thread) {
      threads_.emplace_back([&, share = timers / threads] {
        for (int i = 0; i < share; ++i) schedule.run([] {});
        added_.count_down();
        dismissed_.wait();
      });
    }
    added_.wait();
  }
  ~Flood() { dismissed_.count_down(); }

 private:
  std::latch added_;
  std::latch dismissed_{1};
  std::vector<std::jthread> threads_;
};

/// A service whose timer thread is held in a callback, and whose steps count once it is let go.
class HeldService {
 public:
  HeldService() {
    timers_.post([this] { hold(); });
    held_.wait();
  }

  belfry::TimerService& timers() { return timers_; }

  /// A callback that ends the count.
  auto finish() {
    return [this] {
      count_steps(false);
      finished_.count_down();
    };
  }

  Steps steps_until_finish() {
    const Steps before = steps_so_far();
    released_.count_down();
    finished_.wait();
    return steps_so_far() - before;
  }

 private:
  void hold() {
    held_.count_down();
    released_.wait();
    count_steps(true);
  }

  std::latch held_{1};
  std::latch released_{1};
  std::latch finished_{1};
  belfry::TimerService timers_{{.workers = 0, .wake_early = false}};
};

TEST(DueWork, APostWaitsForNoTimeoutsOfAHigherPriority) {
  expect_no_growth([](int backlog) {
    HeldService service;
    const Flood flood(service.timers().after(1h).coarse(10ms).priority(Priority::high), backlog);
    service.timers().post(service.finish());
    return service.steps_until_finish();
  });
}

TEST(DueWork, ATimerWaitsForNoTimeoutsOfItsOwnPriority) {
  expect_no_growth([](int backlog) {
    HeldService service;
    service.timers().run_after(1ms, service.finish());
    const Flood flood(service.timers().after(1h), backlog, 3);
    jump(CLOCK_MONOTONIC, 1ms);
    return service.steps_until_finish();
  });
}

TEST(ARepeatedStop, CostsEachDueCallbackTheSameHoweverManyThereAre) {
  const auto steps_for_each = [](int callbacks) {
    int left = callbacks;
    HeldService service;
    for (int i = 0; i < callbacks; ++i) {
      service.timers().post([&] {
        service.timers().stop(belfry::Stop::run_due);
        if (--left == 0) service.finish()();
      });
    }
    return service.steps_until_finish() / callbacks;
  };
  EXPECT_LE(steps_for_each(4000), 2 * steps_for_each(500));
}

void expect_bounded_in_a_flood(const std::function<void(belfry::TimerLoop&)>& call) {
  expect_no_growth([&](int backlog) {
    belfry::TimerLoop loop;
    EXPECT_GE(loop.fd(), 0);
    const Flood flood(loop.after(1h), backlog);
    return steps_of([&] { call(loop); });
  });
}

TEST(AFloodedLoop, BoundsRunDueWithAMaximum) {
  expect_bounded_in_a_flood([](belfry::TimerLoop& loop) { EXPECT_EQ(loop.run_due(64), 0U); });
}

TEST(AFloodedLoop, BoundsNextDue) {
  expect_bounded_in_a_flood([](belfry::TimerLoop& loop) { EXPECT_TRUE(loop.next_due()); });
}

TEST(AFloodedLoop, BoundsTimeoutMs) {
  expect_bounded_in_a_flood([](belfry::TimerLoop& loop) { EXPECT_GE(loop.timeout_ms(), 0); });
}

constexpr int pending_beside_a_task = 100'000;

/// Calls stats() a second after the one Task that waits came due. A look at a timer takes several
/// steps, so the limit leaves room for a look at each page of them and no more.
void expect_quick_stats(const belfry::Scheduler& timers) {
  jump(CLOCK_MONOTONIC, 1s);
  belfry::Stats stats;
  EXPECT_LT(steps_of([&] { stats = timers.stats(); }), pending_beside_a_task / 10);
  EXPECT_EQ(std::chrono::floor<std::chrono::milliseconds>(stats.oldest_due).count(), 1000);
}

TEST(StatsWithAWaitingTask, DoesNotLookAtEachTimerOfAService) {
  std::promise<belfry::Task> task;
  std::latch asleep(1);
  std::latch measured(1);
  belfry::TimerService timers({.workers = 0, .wake_early = false});
  for (int i = 0; i < pending_beside_a_task; ++i) timers.run_after(1h, [] {});
  const auto keep_and_report_the_next_sleep = [&](belfry::Task due) {
    task.set_value(std::move(due));
    in_place_of_sleep([&] {
      asleep.count_down();
      measured.wait();
      return false;
    });
  };
  timers.after(0s).via(keep_and_report_the_next_sleep).run([] {});
  asleep.wait();
  expect_quick_stats(timers);
  measured.count_down();
}

TEST(StatsWithAWaitingTask, DoesNotLookAtEachTimerOfALoop) {
  belfry::TimerLoop loop;
  ASSERT_GE(loop.fd(), 0);
  for (int i = 0; i < pending_beside_a_task; ++i) loop.run_after(1h, [] {});
  loop.post([] {});
  std::vector<belfry::Task> tasks;
  EXPECT_EQ(loop.take_due(tasks), 1U);
  while (loop.next_due() == 0ns) loop.run_due();
  expect_quick_stats(loop);
}

}  // namespace
}  // namespace work
