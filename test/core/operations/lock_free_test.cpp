// The calls that the lock-free promise covers beyond a plain one-shot.

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/calls.hpp"
#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

template <std::size_t size, std::size_t alignment = 1>
struct alignas(alignment) Bytes {
  void operator()() const { forbidden(); }
  std::array<char, size> bytes{};
};

class WarmCalls : public OnEachDriver {
 protected:
  /// What `action` costs when it is repeated, once storage has grown to hold a larger burst.
  Cost warm_cost_of(const std::function<void(int count)>& action) {
    action(1000);
    Cost total;
    for (int round = 0; round < 30; ++round) {
      driver->run_for(0s);
      const Cost cost = cost_of([&] { action(100); });
      total.allocations += cost.allocations;
      total.locks += cost.locks;
    }
    return total;
  }

  /// The cost of adding, moving and cancelling timers that `add` gives.
  Cost cost_of_lives(const std::function<TimerId()>& add) {
    std::vector<TimerId> ids;
    return warm_cost_of([&](int count) {
      ids.resize(static_cast<std::size_t>(count));
      for (TimerId& id : ids) id = add();
      for (const TimerId id : ids) {
        timers().reset(id, 30min);
        timers().refresh(id);
        timers().set_interval(id, 2h);
        EXPECT_EQ(timers().cancel(id), CancelResult::cancelled);
      }
    });
  }

  static testing::AssertionResult is_free(Cost cost) {
    if (cost.allocations == 0 && cost.locks == 0) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << cost.allocations << " allocations and " << cost.locks << " locks";
  }

  Schedule later() { return timers().after(1h); }

  const std::shared_ptr<int> owner = std::make_shared<int>();
  const Executor executor = strand.submit();
};
BELFRY_ON_EACH_DRIVER(WarmCalls);

TEST_P(WarmCalls, ACallableOfUpTo64BytesAlignedToAtMost16IsFree) {
  EXPECT_TRUE(is_free(cost_of_lives([&] { return timers().run_after(1h, Bytes<25>()); })));
  EXPECT_TRUE(is_free(cost_of_lives([&] { return timers().run_after(1h, Bytes<16, 16>()); })));
  EXPECT_TRUE(is_free(cost_of_lives([&] { return timers().run_after(1h, Bytes<64, 16>()); })));
}

TEST_P(WarmCalls, StoredArgumentsCountTowardsThe64Bytes) {
  const auto add = [&](auto argument) {
    return later().run([this](auto& /*argument*/) { ++runs; }, argument);
  };
  EXPECT_TRUE(is_free(cost_of_lives([&] { return add(Bytes<56>()); })));
  EXPECT_EQ(cost_of_lives([&] { return add(Bytes<57>()); }).allocations, 30U * 100);
  EXPECT_TRUE(is_free(cost_of_lives([&] { return later().run([](auto&) {}, Bytes<56>()); })));
}

TEST_P(WarmCalls, ALargerCallableTakesOneAllocation) {
  EXPECT_EQ(cost_of_lives([&] { return later().run(Bytes<65>()); }).allocations, 30U * 100);
}

TEST_P(WarmCalls, APeriodAGuardViaALabelAndCoarseAreFree) {
  EXPECT_TRUE(is_free(cost_of_lives([&] { return timers().run_every(1h, forbidden); })));
  EXPECT_TRUE(is_free(cost_of_lives([&] { return later().guard(owner).run(forbidden); })));
  EXPECT_TRUE(is_free(cost_of_lives([&] { return later().via(executor).run(forbidden); })));
  EXPECT_TRUE(is_free(cost_of_lives([&] { return later().label("label").run(forbidden); })));
  EXPECT_TRUE(is_free(cost_of_lives([&] { return later().coarse(1ms).run(forbidden); })));
  EXPECT_TRUE(is_free(cost_of_lives([&] {
    return later().every(1h).guard(owner).via(executor).label("all").run(Bytes<64, 16>());
  })));
}

TEST_P(WarmCalls, JoiningAGroupAllocatesNothing) {
  TimerGroup group(timers());
  const Cost cost = cost_of_lives(
      [&] { return later().every(1h).guard(owner).via(executor).in(group).run(Bytes<64, 16>()); });
  EXPECT_EQ(cost.allocations, 0U);
}

TEST_P(WarmCalls, AScopedTimerOrATimerIsMadeAndDestroyedForFree) {
  std::vector<ScopedTimer> scoped;
  std::vector<Timer> idle;
  EXPECT_TRUE(is_free(warm_cost_of([&](int count) {
    for (int i = 0; i < count; ++i) {
      scoped.push_back(later().run_scoped(Bytes<64>()));
      idle.push_back(later().make_timer(Bytes<64>()));
    }
    scoped.clear();
    idle.clear();
  })));
}

TEST_P(WarmCalls, ArmAndDisarmAreFreeWithViaAGuardAndAGroupToo) {
  TimerGroup group(timers());
  for (const Schedule& schedule : {later(), later().guard(owner).via(executor).in(group)}) {
    std::vector<Timer> idle(1000);
    for (Timer& timer : idle) timer = schedule.make_timer(forbidden);
    EXPECT_TRUE(is_free(warm_cost_of([&](int count) {
      for (Timer& timer : std::span(idle).first(static_cast<std::size_t>(count))) {
        timer.arm();
        timer.arm(30min);
        timer.arm(timers().now() + 2h);
        EXPECT_EQ(timer.disarm(), CancelResult::cancelled);
      }
    })));
  }
}

TEST(WarmRuns, ThoseOfATimerAPeriodOrADirectExecutorAllocateNothing) {
  VirtualTimers timers;
  Timer timer = timers.after(1s).make_timer([](Tick& tick) { tick.again(1s); });
  timer.arm();
  timers.run_every(1s, nothing);
  timers.every(1s).via(Executor::direct()).run(nothing);
  timers.advance(100s);
  EXPECT_EQ(cost_of([&] { timers.advance(1000s); }).allocations, 0U);
  EXPECT_EQ(timers.stats().runs, 3U * 1100);
}

}  // namespace
}  // namespace belfry::test
