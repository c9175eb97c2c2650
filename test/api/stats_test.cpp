#include <cstdint>
#include <memory>
#include <stop_token>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

using Statistics = OnVirtualTime;

TEST_F(Statistics, StartAtZero) {
  const Stats stats = timers.stats();
  for (const std::uint64_t figure : {stats.added, stats.finished, stats.cancelled, stats.rejected,
                                     stats.runs, stats.missed, stats.errors, stats.wakeups}) {
    EXPECT_EQ(figure, 0U);
  }
  EXPECT_EQ(stats.lateness.count(), 0U);
  EXPECT_EQ(stats.lateness.quantile(0.5), 0s);
}

TEST_F(Statistics, ALastRunOrTickStopFinishesATimer) {
  timers.post(nothing);
  timers.every(1s).at_most(3).run(nothing);
  timers.run_every(1s, [](Tick& tick) { tick.stop(); });
  timers.run_after(1h, forbidden);
  timers.advance(1min);
  const Stats stats = timers.stats();
  EXPECT_EQ(stats.added, 4U);
  EXPECT_EQ(stats.finished, 3U);
  EXPECT_EQ(stats.cancelled, 0U);
  EXPECT_EQ(stats.runs, 5U);
}

TEST_F(Statistics, EveryOtherEndCancelsIt) {
  const std::stop_source source;
  timers.cancel(timers.post(forbidden));
  timers.run_every(1s, [&](Tick& tick) { timers.cancel(tick.id()); });
  timers.after(1s).guard(std::make_shared<int>()).run(forbidden);
  timers.after(1s).stop_on(source.get_token()).run(forbidden);
  source.request_stop();
  timers.advance(1min);
  const Stats stats = timers.stats();
  EXPECT_EQ(stats.finished, 0U);
  EXPECT_EQ(stats.cancelled, 4U);
  EXPECT_EQ(stats.runs, 1U);
  EXPECT_EQ(stats.lateness.count(), 1U);
}

TEST_P(EveryDriver, CountsIncludeThreadsThatHaveGone) {
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  for (int wave = 0; wave < 2; ++wave) {
    on_threads(4, [&](int /*thread*/) {
      timers.run_after(1h, forbidden);
      timers.cancel(timers.run_after(1h, forbidden));
      timers.post(nothing);
    });
  }
  driver.run_for(0s);
  const Stats stats = timers.stats();
  EXPECT_EQ(timers.size(), 8U);
  EXPECT_EQ(stats.cancelled, 8U);
  EXPECT_EQ(stats.lateness.count(), stats.runs);
  EXPECT_EQ(stats.finished, stats.runs);
  EXPECT_TRUE(counts_add_up(timers));
}

class Lateness : public OnVirtualTime {
 protected:
  Histogram of(const Times& samples) {
    for (const Duration sample : samples) {
      timers.run_after(1s, nothing);
      timers.stall(1s + sample);
      timers.advance(0s);
    }
    return timers.stats().lateness;
  }

  Histogram of_1_to_100_ms() {
    Times samples;
    for (Duration sample = 100ms; sample > 0ms; sample -= 1ms) samples.push_back(sample);
    return of(samples);
  }
};

TEST_F(Lateness, CountSumAndMaxAreExact) {
  const Histogram lateness = of({0ns, 1h + 1ns, 7ns, 3ms});
  EXPECT_EQ(lateness.count(), 4U);
  EXPECT_EQ(lateness.sum(), 1h + 3ms + 8ns);
  EXPECT_EQ(lateness.max(), 1h + 1ns);
}

TEST_F(Lateness, DoesNotIncludeJitterOrTheRunItself) {
  timers.after(1s).jitter(1s).run([&] { timers.stall(1s); });
  timers.advance(1min);
  EXPECT_EQ(timers.stats().lateness.count_at_most(0s), 1U);
}

TEST_F(Lateness, AQuantileIsNeverLowAndAtMostASixteenthHigh) {
  const Histogram lateness = of_1_to_100_ms();
  for (const int percent : {1, 25, 50, 90, 99}) {
    const Duration exact = percent * 1ms;
    EXPECT_GE(lateness.quantile(percent / 100.0), exact);
    EXPECT_LE(lateness.quantile(percent / 100.0), exact + exact / 16);
  }
  EXPECT_EQ(lateness.quantile(0), lateness.quantile(0.01));
  EXPECT_EQ(lateness.quantile(1), 100ms);
}

TEST_F(Lateness, AQuantileNeedsAFractionFromZeroToOne) {
  const Histogram lateness = of({1ms});
  for (const double bad : {-0.01, 1.01, nan.count()}) {
    EXPECT_TRUE(refuses("quantile", [&] { static_cast<void>(lateness.quantile(bad)); }));
  }
}

TEST_F(Lateness, CountAtMostIsCumulativeAndNeverOvercounts) {
  const Histogram lateness = of_1_to_100_ms();
  for (std::uint64_t limit = 0; limit <= 100; ++limit) {
    const std::uint64_t count = lateness.count_at_most(std::chrono::milliseconds(limit));
    EXPECT_LE(count, limit);
    EXPECT_GE(count + limit / 16 + 1, limit);
  }
  EXPECT_EQ(lateness.count_at_most(Duration::min()), 0U);
  EXPECT_EQ(lateness.count_at_most(100ms), 100U);
  EXPECT_EQ(lateness.count_at_most(Duration::max()), 100U);
}

TEST_F(Lateness, TheSumSaturates) {
  for (int i = 0; i < 10; ++i) timers.post(nothing);
  timers.stall(std::chrono::years{50});
  timers.advance(0s);
  EXPECT_GT(timers.stats().lateness.sum(), std::chrono::years{140});
}

}  // namespace
}  // namespace belfry::test
