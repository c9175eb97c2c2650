#include "dispatch/polling.hpp"

#include "support/testing.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

/// Polls in vain until the credit is used up, and counts the polls.
int polls_until_off(Polling& polling) {
  int polls = 0;
  for (; polling.is_on(); ++polls) {
    Instant first = never;
    const auto no_work = [&](Instant now) {
      first = std::min(first, now);
      EXPECT_LT(now - first, Polling::longest);
      return false;
    };
    EXPECT_FALSE(polling.poll(never, no_work));
  }
  return polls;
}

TEST(Pollings, BeginOnlyIfAllowedAndAfterABriefSleep) {
  Polling polling;
  EXPECT_FALSE(polling.note_sleep(10us));
  polling.allow();
  EXPECT_FALSE(polling.note_sleep(1ms));
  EXPECT_FALSE(polling.is_on());
  EXPECT_TRUE(polling.note_sleep(10us));
  EXPECT_TRUE(polling.is_on());
}

TEST(Pollings, EachTrialThatFailsDoublesTheWaitForTheNext) {
  Polling polling;
  polling.allow();
  for (const int wanted : {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 512}) {
    int sleeps = 1;
    while (!polling.note_sleep(10us)) ++sleeps;
    EXPECT_EQ(sleeps, wanted);
    EXPECT_EQ(polls_until_off(polling), 1);
  }
}

TEST(Pollings, StopSoonHoweverLongTheyHavePaid) {
  Polling polling;
  for (int i = 0; i < 10'000; ++i) {
    polling.begin_trial();
    EXPECT_TRUE(polling.poll(never, [](Instant) { return true; }));
  }
  EXPECT_LE(polls_until_off(polling), 3);
}

}  // namespace
}  // namespace belfry::detail
