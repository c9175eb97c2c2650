#include <memory>
#include <stop_token>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

TEST_P(EveryDriver, OneStopSourceCancelsAGroup) {
  Count deaths = 0;
  const std::stop_source source;
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  const Schedule group = timers.after(1h).stop_on(source.get_token());
  group.run([mortal = Mortal(deaths)] { forbidden(); });
  group.every(1s).run([mortal = Mortal(deaths)] { forbidden(); });
  const TimerId outsider = timers.run_after(1h, forbidden);
  source.request_stop();
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(timers.size(), 1U);
  EXPECT_TRUE(timers.remaining(outsider));
}

class StopOn : public OnVirtualTime {
 protected:
  std::stop_source source;
  const Schedule stoppable = timers.after(1s).stop_on(source.get_token());
};

TEST_F(StopOn, ATokenThatIsStoppedAlreadyAddsNothing) {
  Count deaths = 0;
  source.request_stop();
  EXPECT_FALSE(stoppable.run([mortal = Mortal(deaths)] { forbidden(); }));
  EXPECT_FALSE(stoppable.run_scoped(forbidden).id());
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(timers.stats().added, 0U);
}

TEST_F(StopOn, ATokenWithNoSourceNeverStops) {
  timers.after(1s).stop_on({}).run(record());
  EXPECT_EQ(timers.advance(1s), 1U);
}

TEST_F(StopOn, ARequestFromTheCallbackMakesThatRunTheLast) {
  stoppable.every(1s).run([&] { source.request_stop(); });
  EXPECT_EQ(timers.advance(1min), 1U);
  EXPECT_EQ(timers.size(), 0U);
}

TEST_F(StopOn, ARequestFromACapturesDestructorEndsTheRestOfTheGroup) {
  stoppable.run([capture = on_destruction([&] { source.request_stop(); })] {});
  stoppable.run(forbidden);
  EXPECT_EQ(timers.advance(1min), 1U);
}

TEST_F(StopOn, ALateRequestDoesNotTouchTheSlotsNextTimer) {
  stoppable.run(nothing);
  timers.advance(1s);
  timers.run_after(1s, record());
  source.request_stop();
  EXPECT_EQ(timers.advance(1s), 1U);
}

TEST_F(StopOn, TheSourceMayOutliveTheScheduler) {
  Count deaths = 0;
  auto brief = std::make_unique<VirtualTimers>();
  brief->after(1s).stop_on(source.get_token()).run([mortal = Mortal(deaths)] {});
  brief.reset();
  source.request_stop();
  EXPECT_EQ(deaths, 1);
}

TEST(StopOnAService, ARequestThatRacesAddsAndRunsEndsEveryTimer) {
  TimerService timers;
  for (int round = 0; round < repeats(300); ++round) {
    const std::stop_source source;
    const Schedule schedule = timers.every(20us).stop_on(source.get_token());
    on_threads(2, [&](int thread) {
      for (int i = 0; i < 10; ++i) schedule.run(nothing);
      if (thread == 0) source.request_stop();
    });
    eventually([&] { return timers.size() == 0; });
  }
  timers.stop();
  EXPECT_EQ(timers.stats().finished, 0U);
  EXPECT_TRUE(counts_add_up(timers));
}

}  // namespace
}  // namespace belfry::test
