#pragma once

// What Belfry's Asio operations allocate, and what they do when that fails.

#include <cstdint>
#include <functional>
#include <new>

#include "adapters/asio/support.hpp"
#include "core/calls.hpp"

namespace belfry::test {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

class SUITE_NAMED(Allocations) : public VirtualIo {
 protected:
  using Handler = std::function<void(ErrorCode)>;

  /// The allocations of a hundred re-arms of a timer that has waited before, with their
  /// completions.
  template <class T>
  std::uint64_t allocations_to_rearm() {
    Arena arena;
    T timer(context);
    const auto rearm = [&] {
      for (int i = 0; i < 100; ++i) {
        timer.expires_after(1h);
        poll(context);
        timer.async_wait(HandlerInArena{&arena});
      }
    };
    rearm();
    const Cost cost = cost_of(rearm);
    timer.cancel();
    poll(context);
    EXPECT_EQ(arena.calls, 200);
    return cost.allocations;
  }

  /// Gives `start` memory for one more allocation each time, until that is enough. A start that
  /// throws must destroy its handler uncalled, and must leave no timer and no work behind.
  void start_with_little_memory(const std::function<void(Handler)>& start) {
    timers->cancel(timers->after(1h).label("makes the scheduler's storage").run(forbidden));
    for (int allowed = 0;; ++allowed) {
      Handler handler = log('a');
      try {
        with_allocations(allowed, [&] { start(std::move(handler)); });
        EXPECT_GT(allowed, 0);
        return;
      } catch (const std::bad_alloc&) {
        EXPECT_EQ(play(0s), "");
        EXPECT_TRUE(context.stopped());
        EXPECT_EQ(timers->size(), 0U);
      }
    }
  }
};
#define ALLOCATION_TEST(name) EXPAND(TEST_F, SUITE_NAMED(Allocations), name)

ALLOCATION_TEST(RearmingAllocatesNoMoreThanItDoesForSteadyTimer) {
  EXPECT_EQ(allocations_to_rearm<AsioTimer>(), allocations_to_rearm<net::steady_timer>());
}

ALLOCATION_TEST(AWaitThatFindsNoMemoryThrowsAndTheTimerStillWorks) {
  AsioTimer timer(context, 1s);
  EXPECT_THROW(with_allocations(0, [&] { timer.async_wait([](ErrorCode) { forbidden(); }); }),
               std::bad_alloc);
  timer.async_wait(log('a'));
  EXPECT_EQ(play(1s), "a:ok");
}

ALLOCATION_TEST(ASleepThatFindsNoMemoryLeavesNothingBehind) {
  start_with_little_memory([this](Handler handler) {
    async_sleep(*timers, 1s, net::bind_executor(context, std::move(handler)));
  });
  EXPECT_EQ(play(1s), "a:ok");
}

ALLOCATION_TEST(AnExpiryThatFindsNoMemoryStillArrives) {
  AsioTimer timer(context, 1s);
  timer.async_wait(log('t'));
  async_sleep(*timers, 2s, net::bind_executor(context, log('s')));
  with_allocations(0, [this] { timers->advance(2s); });
  EXPECT_EQ(play(0s), "t:ok s:ok");
}

#if HAS_SLOTS

ALLOCATION_TEST(ALimitThatFindsNoMemoryLeavesNothingBehind) {
  Link link(context);
  start_with_little_memory([&](Handler handler) {
    link.near.async_wait(net::socket_base::wait_read,
                         belfry::cancel_after(*timers, 1s, std::move(handler)));
  });
  with_allocations(0, [this] { timers->advance(1s); });
  EXPECT_EQ(play(0s), "a:aborted");
}

#endif

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
