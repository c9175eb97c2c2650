#include <cstdint>
#include <optional>
#include <set>

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

/// Whether the draws lie within 0..limit, differ, and reach both ends of that range.
testing::AssertionResult spread_over(Duration limit, const Times& draws) {
  const std::set<Duration> distinct(draws.begin(), draws.end());
  const Duration least = *distinct.begin();
  const Duration most = *distinct.rbegin();
  if (least >= 0s && least < limit / 10 && most <= limit && most > limit * 9 / 10 &&
      distinct.size() > draws.size() * 9 / 10) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << distinct.size() << " values from " << least.count() << " to " << most.count() << " ns";
}

Times first_draws(std::optional<std::uint64_t> seed) {
  VirtualTimers timers({.seed = seed});
  Times draws(10);
  for (Duration& draw : draws) draw = *timers.remaining(timers.after(0s).jitter(1s).run(nothing));
  return draws;
}

using Jitter = OnVirtualTime;

TEST_F(Jitter, SpreadsTheTimersOfOneSchedule) {
  const Schedule schedule = timers.after(0s).jitter(1s);
  for (int i = 0; i < 200; ++i) schedule.run(record());
  EXPECT_EQ(timers.advance(1s), 200U);
  EXPECT_TRUE(spread_over(1s, runs));
}

TEST_F(Jitter, IsDrawnForEachRunAndDoesNotDriftTheGrid) {
  Times draws;
  timers.every(10s).jitter(1s).run([&](Tick& tick) {
    EXPECT_EQ(tick.deadline(), timers.now());
    draws.push_back(elapsed() - static_cast<int>(tick.count()) * 10s);
  });
  EXPECT_EQ(timers.advance(2001s), 200U);
  EXPECT_TRUE(spread_over(1s, draws));
}

TEST_F(Jitter, IsDrawnForEachMove) {
  const TimerId id = timers.after(10s).jitter(1s).run(record());
  Times draws(200);
  for (Duration& draw : draws) {
    timers.advance(0s);
    timers.refresh(id);
    draw = *timers.remaining(id) - 10s;
  }
  EXPECT_TRUE(spread_over(1s, draws));
  timers.advance(1min);
  EXPECT_EQ(runs, Times{10s + draws.back()});
}

TEST_F(Jitter, RepeatsExactlyForOneSeed) {
  EXPECT_EQ(first_draws(std::nullopt), first_draws(std::nullopt));
  EXPECT_EQ(first_draws(7), first_draws(7));
  EXPECT_NE(first_draws(7), first_draws(8));
}

TEST(JitterOnRealTime, DiffersBetweenSchedulersUnlessTheyShareASeed) {
  const auto draws_in_hours = [](std::optional<std::uint64_t> seed) {
    TimerLoop loop({.seed = seed});
    const Schedule schedule = loop.after(0s).jitter(100'000h);
    Times draws(4);
    for (Duration& draw : draws) {
      draw = std::chrono::round<std::chrono::hours>(*loop.remaining(schedule.run(nothing)));
    }
    return draws;
  };
  EXPECT_EQ(draws_in_hours(7), draws_in_hours(7));
  EXPECT_NE(draws_in_hours(std::nullopt), draws_in_hours(std::nullopt));
}

}  // namespace
}  // namespace belfry::test
