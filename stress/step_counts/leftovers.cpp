// Threads that have exited, or fallen silent, cost the timer thread nothing.

#include <gtest/gtest.h>

#include <belfry/belfry.hpp>
#include <cstddef>
#include <latch>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "step_counts/meter.hpp"

namespace work {
namespace {

/// Threads that each post once. All are alive at once, so none inherits another's queue.
class Visitors {
 public:
  Visitors(belfry::Scheduler& timers, std::ptrdiff_t count) : posted_(count) {
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      threads_.emplace_back([&] {
        timers.post([] {});
        posted_.count_down();
        dismissed_.wait();
      });
    }
    posted_.wait();
  }
  ~Visitors() { dismissed_.count_down(); }

 private:
  std::latch posted_;
  std::latch dismissed_{1};
  std::vector<std::jthread> threads_;
};

enum class Then : bool { exit, stay };

/// Enough for the visitors' posts to run, and their producer queues to be found empty.
constexpr int turns_to_settle = 8;

Steps post_on_a_loop(std::ptrdiff_t threads, Then then) {
  belfry::TimerLoop loop;
  std::optional<Visitors> visitors(std::in_place, loop, threads);
  if (then == Then::exit) visitors.reset();
  Steps steps = 0;
  for (int turn = 0; turn < turns_to_settle; ++turn) {
    loop.post([] {});
    steps = steps_of([&] { loop.run_due(); });
  }
  EXPECT_EQ(loop.size(), 0U);
  return steps;
}

Steps post_on_a_service(std::ptrdiff_t threads, Then then) {
  std::latch begun(1);
  std::latch ended(1);
  std::optional<belfry::TimerService> timers;
  std::vector<Steps> sleeps;
  const auto post = [&] {
    sleeps.push_back(steps_so_far());
    if (sleeps.size() == turns_to_settle) {
      ended.count_down();
      return false;
    }
    timers->post([] {});
    return true;
  };
  belfry::Options options{.workers = 0, .wake_early = false};
  options.on_thread_start = [&](std::string_view /*name*/) {
    begun.wait();
    in_place_of_sleep(post);
  };
  std::optional<Visitors> visitors(std::in_place, timers.emplace(options), threads);
  if (then == Then::exit) visitors.reset();
  begun.count_down();
  ended.wait();
  EXPECT_EQ(timers->size(), 0U);
  timers->stop();
  return sleeps.back() - sleeps.at(turns_to_settle - 2);
}

Steps destroy_a_handle_after_its_scheduler(std::ptrdiff_t threads, Then then) {
  std::optional<belfry::TimerLoop> loop(std::in_place);
  std::optional<Visitors> visitors(std::in_place, *loop, threads);
  if (then == Then::exit) visitors.reset();
  belfry::Timer first = loop->make_timer([] {});
  const belfry::Timer last = loop->make_timer([] {});
  loop.reset();
  return steps_of([&] { first = {}; });
}

TEST(Handles, CostTheSameAfterTheirSchedulerHoweverManyThreadsUsedIt) {
  for (const Then then : {Then::exit, Then::stay}) {
    const Steps after_one = destroy_a_handle_after_its_scheduler(1, then);
    EXPECT_GT(after_one, 0);
    EXPECT_LT(destroy_a_handle_after_its_scheduler(400, then) - after_one, 40)
        << "a visit to each thread state would take 800 steps";
  }
}

TEST(ProducerQueues, OfThreadsThatHaveExitedOrFallenSilentCostNothing) {
  for (const auto post : {post_on_a_loop, post_on_a_service}) {
    for (const Then then : {Then::exit, Then::stay}) {
      const Steps after_one = post(1, then);
      EXPECT_GT(after_one, 0);
      EXPECT_LT(post(400, then) - after_one, 40)
          << "a visit to each producer queue would take 800 steps";
    }
  }
}

}  // namespace
}  // namespace work
