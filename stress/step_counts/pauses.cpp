// No pause grows with the number of timers. Each load is played with few of them and with many.

#include <gtest/gtest.h>

#include <algorithm>
#include <belfry/belfry.hpp>
#include <cstddef>
#include <functional>
#include <iostream>
#include <latch>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "step_counts/loads.hpp"
#include "step_counts/meter.hpp"

namespace work {
namespace {

constexpr std::size_t few = 500;
constexpr std::size_t many = 16 * few;

/// Whether a call finds a batch of work depends on where the deadlines fall among the buckets.
constexpr Steps one_batch = 100;

/// Twice as much leaves room for a deeper heap.
void expect_bounded(const char* what, Steps with_few, Steps with_many) {
  std::cout << what << ": " << with_few << " steps, and " << with_many << " with " << many / few
            << " times the timers\n";
  EXPECT_GT(with_few, 0) << what;
  EXPECT_LE(with_many, 2 * with_few + one_batch) << what;
}

/// A service with a critical timer that is due every so many steps. That one is on another clock
/// than the crowd, so the crowd's can jump to each wake-up time.
class WatchedService {
 public:
  WatchedService(const Load& load, clockid_t clock, std::size_t size, unsigned stuck_workers)
      : load_(load), clock_(clock), stuck_workers_(stuck_workers), timers_(options()) {
    crowd_.emplace(timers_, clock, size * load.scale, [] {});
    const belfry::Schedule first =
        clock == CLOCK_MONOTONIC ? timers_.at(timers_.now<belfry::BootClock>()) : timers_.after(0s);
    const belfry::Schedule beats = first.every(period).priority(belfry::Priority::critical);
    beats.via(belfry::Executor::direct()).run([this] { beat(); });
  }

  /// The most steps between two runs of the critical timer.
  Steps longest_gap() {
    begun_.count_down();
    ended_.wait();
    timers_.stop();
    return longest_gap_;
  }

 private:
  static constexpr Duration period{2000};

  belfry::Options options() {
    belfry::Options options{.workers = stuck_workers_, .wake_early = false};
    options.on_thread_start = [this](std::string_view name) {
      if (!name.ends_with("-timer")) return ended_.wait();
      begun_.wait();
      in_place_of_sleep([this] { return go_on(); });
    };
    return options;
  }

  void beat() {
    const Steps now = steps_so_far();
    longest_gap_ = std::max(longest_gap_, now - std::exchange(last_beat_, now));
  }

  bool go_on() {
    if (++sleeps_ <= 2) {
      const auto& stage = sleeps_ == 1 ? load_.add : load_.change;
      stage(*crowd_);
      return true;
    }
    if (const std::optional<Duration> wait = time_to_wakeup(clock_)) {
      jump(clock_, std::max(*wait, 0ns));
      return true;
    }
    EXPECT_TRUE(stuck_workers_ != 0 || timers_.size() == 1) << "the whole crowd has had its turn";
    beat();
    ended_.count_down();
    return false;
  }

  const Load& load_;
  clockid_t clock_;
  unsigned stuck_workers_;
  std::latch begun_{1};
  std::latch ended_{1};
  unsigned sleeps_ = 0;
  Steps last_beat_ = steps_so_far();
  Steps longest_gap_ = 0;
  std::optional<Crowd> crowd_;
  belfry::TimerService timers_;
};

/// The most steps that each call of a loop took.
struct Longest {
  Steps run_due = 0;
  Steps next_due = 0;
  Steps timeout_ms = 0;
};

/// A loop whose host takes a turn after every few events, with a critical timer due in some.
class WatchedLoop {
 public:
  Longest play(const Load& load, clockid_t clock, std::size_t size) {
    EXPECT_GE(loop_.fd(), 0);
    std::size_t events = 0;
    Crowd crowd(loop_, clock, size * load.scale, [&] {
      if (++events % 10 == 0) turn();
    });
    load.add(crowd);
    turn();
    load.change(crowd);
    while (const std::optional<Duration> wait = turn()) {
      for (const clockid_t any : {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME})
        jump(any, *wait);
    }
    EXPECT_EQ(loop_.size(), 0U);
    return longest_;
  }

 private:
  static void measure(Steps& longest, const std::function<void()>& call) {
    longest = std::max(longest, steps_of(call));
  }

  std::optional<Duration> turn() {
    bool urgent = ++turns_ % 8 == 0;
    if (urgent) loop_.after(0s).priority(belfry::Priority::critical).run([&] { urgent = false; });
    if (turns_ % 3 == 0) measure(longest_.timeout_ms, [&] { std::ignore = loop_.timeout_ms(); });
    measure(longest_.run_due, [&] { loop_.run_due(1); });
    EXPECT_FALSE(urgent) << "a critical timer is the one run of the next turn";
    std::optional<Duration> wait;
    measure(longest_.next_due, [&] { wait = loop_.next_due(); });
    return wait;
  }

  belfry::TimerLoop loop_;
  Longest longest_;
  std::size_t turns_ = 0;
};

class Pauses : public testing::TestWithParam<std::tuple<std::size_t, clockid_t>> {
 protected:
  const Load& load = loads.at(std::get<0>(GetParam()));
  const clockid_t clock = std::get<1>(GetParam());
};

TEST_P(Pauses, OfTheTimerThread) {
  const Steps with_few = WatchedService(load, clock, few, 0).longest_gap();
  expect_bounded("gap", with_few, WatchedService(load, clock, many, 0).longest_gap());
}

TEST_P(Pauses, OfTheTimerThreadBesideAStuckWorker) {
  const Steps with_few = WatchedService(load, clock, few, 1).longest_gap();
  expect_bounded("gap", with_few, WatchedService(load, clock, many, 1).longest_gap());
}

TEST_P(Pauses, OfALoop) {
  const Longest with_few = WatchedLoop().play(load, clock, few);
  const Longest with_many = WatchedLoop().play(load, clock, many);
  expect_bounded("run_due(1)", with_few.run_due, with_many.run_due);
  expect_bounded("next_due", with_few.next_due, with_many.next_due);
  expect_bounded("timeout_ms", with_few.timeout_ms, with_many.timeout_ms);
}

std::string name_of(const testing::TestParamInfo<Pauses::ParamType>& test) {
  const auto [load, clock] = test.param;
  return loads.at(load).name + std::string(clock == CLOCK_MONOTONIC  ? "_steady"
                                           : clock == CLOCK_REALTIME ? "_wall"
                                                                     : "_boot");
}

INSTANTIATE_TEST_SUITE_P(, Pauses,
                         testing::Combine(testing::Range(std::size_t{0}, loads.size()),
                                          testing::Values(CLOCK_MONOTONIC, CLOCK_REALTIME,
                                                          CLOCK_BOOTTIME)),
                         name_of);

/// The steps from a crowd's one deadline to the first of its runs.
Steps lateness_of_the_first(std::size_t size) {
  belfry::TimerLoop loop;
  Crowd(loop, CLOCK_MONOTONIC, size, [] {}).add(10s, 0s);
  while (loop.next_due() == 0s) loop.run_due();  // each call reads only so many commands
  jump(CLOCK_MONOTONIC, 10s);
  Steps steps = 0;
  while (loop.size() == size) steps += steps_of([&] { loop.run_due(1); });
  return steps;
}

TEST(MassExpiry, TheFirstRunDoesNotWaitForTheRest) {
  const Steps with_few = lateness_of_the_first(few);
  expect_bounded("first run", with_few, lateness_of_the_first(many));
}

}  // namespace
}  // namespace work
