// A wait sleeps until its run ends. The kernel counts a thread's sleeps, so one that polls shows.

#include <sys/resource.h>

#include <functional>

#include "support/service.hpp"

namespace belfry::test {
namespace {

/// How often `wait(timers, timer, group)` sleeps while the timer's run lasts 100 ms.
long sleeps_in(const std::function<void(TimerService&, Timer&, TimerGroup&)>& wait) {
  TimerService timers({.workers = 1});
  TimerGroup group(timers);
  Gate gate;
  Timer timer = timers.after(0s).in(group).make_timer([&gate] { gate.pass(); });
  timer.arm();
  gate.await_arrival();
  rusage before{};
  rusage after{};
  BlockingCall waiter([&] {
    EXPECT_EQ(getrusage(RUSAGE_THREAD, &before), 0);
    wait(timers, timer, group);
    EXPECT_EQ(getrusage(RUSAGE_THREAD, &after), 0);
  });
  EXPECT_TRUE(waiter.blocks());
  let_time_pass(100ms);
  gate.open();
  waiter.join();
  return after.ru_nvcsw - before.ru_nvcsw;
}

TEST(AWait, IsWokenAndDoesNotPoll) {
  constexpr long few = 12;
  EXPECT_LT(
      sleeps_in([](auto& timers, Timer& timer, auto&) { timers.cancel_and_wait(timer.id()); }),
      few);
  EXPECT_LT(sleeps_in([](auto&, Timer& timer, auto&) { timer.disarm_and_wait(); }), few);
  EXPECT_LT(sleeps_in([](auto&, Timer& timer, auto&) { timer = Timer(); }), few);
  EXPECT_LT(sleeps_in([](auto&, auto&, TimerGroup& group) { group.close_and_wait(); }), few);
  EXPECT_LT(sleeps_in([](TimerService& timers, auto&, auto&) { timers.stop(); }), few);
  EXPECT_LT(sleeps_in([](TimerService& timers, auto&, auto&) { timers.stop_for(1h); }), few);
}

}  // namespace
}  // namespace belfry::test
