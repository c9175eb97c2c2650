// Minutes of a cluster's life, tested without a sleep and with the same outcome each time.
#include "election_timeout.hpp"

#include <gtest/gtest.h>

#include <belfry/belfry.hpp>
#include <set>
#include <utility>
#include <vector>

using namespace std::chrono_literals;

namespace {

struct Election : testing::Test {
  belfry::VirtualTimers timers;
  std::vector<belfry::TimePoint> elections;
  ElectionTimeout timeout{timers, [this] { elections.push_back(timers.now()); }};
};

TEST_F(Election, HeartbeatsKeepItAway) {
  for (int beat = 0; beat < 1000; ++beat) {
    timers.advance(149ms);
    timeout.heard_from_leader();
  }
  EXPECT_TRUE(elections.empty());
}

TEST_F(Election, RepeatsAfterRandomWaitsWhileThereIsNoLeader) {
  belfry::TimePoint previous = timers.now();
  timers.advance(1min);

  std::set<belfry::Duration> waits;
  for (const belfry::TimePoint election : elections) {
    waits.insert(election - std::exchange(previous, election));
  }
  ASSERT_GE(waits.size(), 200U);
  EXPECT_GE(*waits.begin(), 150ms);
  EXPECT_LE(*waits.rbegin(), 300ms);
}

TEST_F(Election, ALeaderHoldsNoneUntilItIsDeposed) {
  timeout.became_leader();
  timers.advance(24h);
  EXPECT_TRUE(elections.empty());

  timeout.heard_from_leader();
  timers.advance(300ms);
  EXPECT_EQ(elections.size(), 1U);
}

}  // namespace
