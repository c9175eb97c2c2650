#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/service.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

static_assert(!std::is_copy_constructible_v<ScopedTimer> &&
              !std::is_copy_assignable_v<ScopedTimer>);
static_assert(std::is_nothrow_move_constructible_v<ScopedTimer> &&
              std::is_nothrow_move_assignable_v<ScopedTimer>);

using Scoped = OnVirtualTime;

TEST_F(Scoped, AnEmptyHandleOwnsNothing) {
  ScopedTimer empty;
  EXPECT_FALSE(empty.id());
  EXPECT_EQ(empty.cancel(), CancelResult::gone);
  EXPECT_FALSE(empty.release());
}

TEST_F(Scoped, TheTimerRunsUntilItsHandleGoes) {
  {
    const TimerId id = timers.run_every(2s, write('a'));
    const ScopedTimer adopted(timers, id);
    const ScopedTimer made = timers.every(3s).run_scoped([this](char c) { order += c; }, 'b');
    EXPECT_EQ(adopted.id(), id);
    timers.advance(4s);
  }
  timers.advance(1min);
  EXPECT_EQ(order, "aba");
}

TEST_F(Scoped, MovingPassesTheTimerOn) {
  std::optional<ScopedTimer> first = timers.every(1s).run_scoped(record());
  const TimerId id = first->id();
  ScopedTimer second = std::move(*first);
  first.reset();
  EXPECT_EQ(second.id(), id);
  EXPECT_EQ(timers.advance(1s), 1U);
  second = {};
  EXPECT_EQ(timers.size(), 0U);
}

TEST_F(Scoped, AssigningEndsTheOldTimerUnlessItIsTheSame) {
  ScopedTimer handle = timers.after(1s).run_scoped(forbidden);
  handle = timers.after(2s).run_scoped(record());
  ScopedTimer& same = handle;
  handle = std::move(same);
  timers.advance(1min);
  EXPECT_EQ(runs, Times{2s});
}

TEST_F(Scoped, ReleaseLetsTheTimerGoOn) {
  TimerId id;
  {
    ScopedTimer handle = timers.after(1s).run_scoped(record());
    id = handle.release();
    EXPECT_FALSE(handle.id());
  }
  EXPECT_EQ(timers.remaining(id), 1s);
}

TEST_F(Scoped, CancelSaysWhatItFound) {
  ScopedTimer handle = timers.after(1s).run_scoped(forbidden);
  EXPECT_EQ(handle.cancel(), CancelResult::cancelled);
  EXPECT_EQ(handle.cancel(), CancelResult::gone);
}

TEST(ScopedOnAService, CancelDoesNotWaitButTheDestructorAndAssignmentDo) {
  for (const bool assign : {false, true}) {
    Gate gate;
    TimerService timers;
    std::optional<ScopedTimer> handle(std::in_place, timers, block_a_worker(timers, gate));
    EXPECT_EQ(handle->cancel(), CancelResult::running);
    const BlockingCall dropping([&] {
      if (assign) {
        *handle = ScopedTimer();
      } else {
        handle.reset();
      }
    });
    EXPECT_TRUE(dropping.blocks());
    gate.open();
  }
}

TEST_P(EveryDriver, AHandleMayOutliveItsScheduler) {
  Count deaths = 0;
  const auto made = make_driver();
  Driver& driver = *made;
  ScopedTimer cancelled = driver.timers().after(1h).run_scoped([mortal = Mortal(deaths)] {});
  const ScopedTimer dropped = driver.timers().after(1h).run_scoped([mortal = Mortal(deaths)] {});
  driver.destroy();
  EXPECT_EQ(deaths, 2);
  EXPECT_EQ(cancelled.cancel(), CancelResult::gone);
}

TEST_P(EveryDriver, ACallbackMayDropItsOwnHandle) {
  int runs = 0;
  ScopedTimer handle;
  const auto made = make_driver();
  Driver& driver = *made;
  driver.as_callback([&] {
    handle = driver.timers().every(1ms).run_scoped([&] {
      handle = {};
      ++runs;
    });
  });
  driver.run_all();
  EXPECT_EQ(runs, 1);
}

TEST_P(EveryDriver, AnOwnerMayDieWhereItsTimerRunsWhileHoldingItsHandle) {
  struct Owner {
    explicit Owner(Count& deaths) : mortal(deaths) {}
    Mortal mortal;
    ScopedTimer timer;
  };
  Count deaths = 0;
  auto guarded = std::make_shared<Owner>(deaths);
  const auto made = make_driver();
  Driver& driver = *made;
  Scheduler& timers = driver.timers();
  driver.as_callback([&] {
    guarded->timer = timers.every(1ms).guard(guarded).run_scoped([&] { guarded.reset(); });
    const auto captured = std::make_shared<Owner>(deaths);
    captured->timer = timers.after(1ms).run_scoped([captured] {});
  });
  driver.run_all();
  EXPECT_EQ(deaths, 2);
}

}  // namespace
}  // namespace belfry::test
