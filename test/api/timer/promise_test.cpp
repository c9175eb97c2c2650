// A run that arm_within has promised during a run is not undone by that run's Tick.

#include <functional>
#include <optional>
#include <thread>

#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class APromisedRun : public OnVirtualTime {
 protected:
  /// On a Timer of each kind, another thread calls arm_within(10ms) during the first run, which
  /// then does `action`. The second run must come after `wanted`, if that is given.
  void expect_second_run(std::optional<Duration> wanted,
                         const std::function<void(Timer&, Tick&)>& action) {
    for (const Schedule& schedule :
         {timers.after(0s), timers.every(1h), timers.every(1h, Repeat::fixed_delay),
          timers.calendar(on_the_hour)}) {
      const TimePoint armed = timers.now();
      std::optional<Duration> second;
      Timer timer = schedule.make_timer([&](Tick& tick) {
        if (tick.count() > 1) {
          second = second.value_or(timers.now() - armed);
          return;
        }
        std::jthread([&] { EXPECT_TRUE(timer.arm_within(10ms)); }).join();
        action(timer, tick);
      });
      timer.arm(0s);
      timers.advance(1min);
      EXPECT_EQ(second, wanted);
    }
  }
};

TEST_F(APromisedRun, IsNotPutOffByAgain) {
  expect_second_run(10ms, [](Timer&, Tick& tick) { EXPECT_TRUE(tick.again(1h)); });
  expect_second_run(10ms, [this](Timer&, Tick& tick) { tick.again(timers.now<WallClock>() + 1h); });
}

TEST_F(APromisedRun, CanBeBroughtForwardByAgainButNotBack) {
  expect_second_run(1ms, [](Timer&, Tick& tick) {
    tick.again(1ms);
    tick.again(5ms);
  });
}

TEST_F(APromisedRun, IsLeftInPlaceByStop) {
  expect_second_run(10ms, [](Timer&, Tick& tick) { tick.stop(); });
}

TEST_F(APromisedRun, IsReplacedByADisarmAnArmOrAMove) {
  expect_second_run(std::nullopt, [](Timer& timer, Tick&) { timer.disarm(); });
  expect_second_run(20ms, [](Timer& timer, Tick&) { timer.arm(20ms); });
  expect_second_run(30ms, [this](Timer&, Tick& tick) {
    timers.reset(tick.id(), 20ms);
    tick.again(30ms);
  });
}

TEST_F(APromisedRun, MayBeOneThatWasAheadAlready) {
  Timer timer = timers.make_timer([&](Tick& tick) {
    runs.push_back(elapsed());
    if (tick.count() == 1) {
      tick.again(1ms);
      timer.arm_within(10ms);
    }
    if (tick.count() < 3) tick.again(1s);
  });
  timer.arm();
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{0ms, 1ms, 1001ms})) << "the promise ends with the run that it was made in";
}

}  // namespace
}  // namespace belfry::test
