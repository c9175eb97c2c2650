// Runs start by priority and then in the order they came due, whatever their clocks, and however
// many commands are still queued when a batch or a turn ends.

#include <gtest/gtest.h>

#include <array>
#include <belfry/belfry.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <semaphore>
#include <thread>

#include "step_counts/meter.hpp"
#include "support/random.hpp"

namespace work {
namespace {

using namespace std::chrono_literals;
using belfry::Duration;
using belfry::Priority;

/// Adds and moves timers, and checks each run against those that are left. No steps are counted, so
/// time stands still between the calls of `let_time_pass`.
class Queue {
 public:
  Queue(belfry::Scheduler& timers, std::uint64_t seed) : timers_(timers), random_(seed) {}

  /// From this thread and three others in turn, so that the commands wait in several queues.
  void send_backlog(std::size_t most) {
    const auto send = [&] {
      for (std::size_t left = random_.below(most); left > 0; --left) add_or_move();
    };
    send();
    const std::jthread first([&] {
      send();
      const std::jthread second([&] {
        send();
        const std::jthread third(send);
      });
    });
  }

  void let_time_pass() { pass(std::chrono::microseconds{random_.below(30'000)}); }
  void let_all_come_due() { pass(2h); }

  [[nodiscard]] bool any_due() const { return first_due() != nullptr; }
  [[nodiscard]] std::size_t runs() const { return runs_; }
  [[nodiscard]] std::size_t out_of_order() const { return out_of_order_; }

 private:
  /// The timers of one priority, by the time since the start at which they come due.
  using Line = std::map<Duration, belfry::TimerId>;
  static constexpr std::array priorities{Priority::high, Priority::normal, Priority::low};

  void pass(Duration time) {
    for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME})
      jump(clock, time);
    elapsed_ += time;
  }

  belfry::AnyTime on_any_clock(Duration delay) {
    if (random_.one_in(3)) return timers_.now() + delay;
    if (random_.one_in(2)) return timers_.now<belfry::BootClock>() + delay;
    return timers_.now<std::chrono::system_clock>() + delay;
  }

  void add_or_move() {
    const std::size_t rank = random_.below(priorities.size());
    Line& line = lines_.at(rank);
    Duration due = elapsed_ + 1ns + random_.up_to(random_.pick<Duration>({1ms, 50ms, 1h}));
    while (line.contains(due)) ++due;
    const belfry::AnyTime when = on_any_clock(due - elapsed_);
    if (!line.empty() && random_.one_in(4)) {
      const auto moved = line.extract(random_.one_in(2) ? line.begin() : std::prev(line.end()));
      EXPECT_TRUE(timers_.reset(moved.mapped(), when));
      line[due] = moved.mapped();
    } else {
      const auto callback = [this, &line](belfry::Tick& tick) { note_run(line, tick.id()); };
      line[due] = timers_.at(when).priority(priorities.at(rank)).run(callback);
    }
  }

  [[nodiscard]] const belfry::TimerId* first_due() const {
    for (const Line& line : lines_) {
      if (!line.empty() && line.begin()->first <= elapsed_) return &line.begin()->second;
    }
    return nullptr;
  }

  void note_run(Line& line, belfry::TimerId id) {
    ++runs_;
    if (any_due() && *first_due() == id) {
      line.erase(line.begin());
    } else {
      ++out_of_order_;
      std::erase_if(line, [id](const auto& timer) { return timer.second == id; });
    }
  }

  belfry::Scheduler& timers_;
  stress::Random random_;
  Duration elapsed_{};
  std::array<Line, priorities.size()> lines_;
  std::size_t runs_ = 0;
  std::size_t out_of_order_ = 0;
};

/// The parameter is the most commands that one thread sends in a round.
class OrderAcrossClocks : public testing::TestWithParam<std::size_t> {
 protected:
  OrderAcrossClocks() {
    jump(CLOCK_REALTIME, 1000h);
    jump(CLOCK_BOOTTIME, 10h);
  }

  /// `serve` lets some or all of the due timers run. None runs at any other time.
  template <class Serve>
  static void play(Queue& queue, const Serve& serve) {
    for (std::size_t round = 0; round < 4 + 2000 / GetParam(); ++round) {
      queue.send_backlog(GetParam());
      queue.let_time_pass();
      serve();
    }
    queue.let_all_come_due();
    while (queue.any_due() && !HasFailure()) serve();
    EXPECT_GT(queue.runs(), 1000U);
    EXPECT_EQ(queue.out_of_order(), 0U);
  }
};

TEST_P(OrderAcrossClocks, HoldsInTheBoundedTurnsOfALoop) {
  belfry::TimerLoop loop;
  Queue queue(loop, GetParam());
  stress::Random random(1);
  play(queue, [&] {
    for (int turns = 1 + random.below(8); turns > 0; --turns) {
      const auto most = random.pick<std::size_t>({1, 3, 64});
      EXPECT_LE(loop.run_due(most), most);
    }
    if (queue.any_due()) {
      EXPECT_EQ(loop.timeout_ms(), 0);
    }
  });
  EXPECT_EQ(loop.size(), 0U);
}

// The timer thread is held in a post of the lowest priority, which comes behind all that is due.
TEST_P(OrderAcrossClocks, HoldsOnATimerThread) {
  std::counting_semaphore<> held(0);
  std::counting_semaphore<> released(0);
  belfry::TimerService timers({.workers = 0, .wake_early = false});
  Queue queue(timers, GetParam());
  const auto post_hold = [&] {
    timers.after(0s).priority(Priority::low).run([&] {
      held.release();
      released.acquire();
    });
  };
  post_hold();
  held.acquire();
  play(queue, [&] {
    post_hold();
    released.release();
    held.acquire();
    EXPECT_FALSE(queue.any_due());
  });
  released.release();
}

INSTANTIATE_TEST_SUITE_P(Backlogs, OrderAcrossClocks, testing::Values(10, 300, 10'000));

}  // namespace
}  // namespace work
