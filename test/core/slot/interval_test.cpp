#include "slot/interval.hpp"

#include <cstdint>

#include "slot/slot.hpp"
#include "support/testing.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_in_nanoseconds{(std::int64_t{1} << 47) - 1};

TEST(PackedIntervals, AreExactInNanosecondsAndThenInMilliseconds) {
  static_assert(longest_in_nanoseconds > 39h);
  for (const Duration interval :
       {0ns, 1ns, longest_in_nanoseconds, Duration{40h + 1ms}, no_interval, forever,
        Duration{std::chrono::floor<std::chrono::milliseconds>(forever)}}) {
    Slot slot;
    slot.set_first_interval(pack_interval(interval).value());
    EXPECT_EQ(unpack_interval(slot.first_interval()), interval);
  }
}

TEST(PackedIntervals, LeaveAnyOtherToACell) {
  VirtualTimers timers;
  for (const Duration interval : {longest_in_nanoseconds + 1ns, 40h + 1ns, 24'000h + 1ns}) {
    EXPECT_FALSE(pack_interval(interval));
    const TimerId id = timers.run_after(interval, test::forbidden);
    timers.advance(1s);
    EXPECT_TRUE(timers.refresh(id));
    EXPECT_EQ(timers.remaining(id), interval);
  }
}

class Cells : public testing::Test {
 protected:
  IntervalCells cells;
  const State first = State{Generation{1}}.published({ClockKind::steady, epoch});
};

TEST_F(Cells, TakeTurnsSoThatTheOneInUseIsNeverWritten) {
  State state = first;
  for (Duration interval = 1s; interval < 5s; interval += 1s) {
    IntervalCells::Spare spare = cells.spare(state);
    ASSERT_FALSE(spare.is_reserved());
    ASSERT_TRUE(spare.write(interval));
    if (state != first) {
      EXPECT_EQ(cells.read(state.interval_cell()), interval - 1s);
    }
    state = state.moved({ClockKind::steady, epoch}).with(spare.name);
    EXPECT_EQ(cells.read(state.interval_cell()), interval);
  }
}

TEST_F(Cells, AreClaimedUntilTheStateLeavesItsVersionOrItsGeneration) {
  EXPECT_FALSE(cells.spare(State{}.published({ClockKind::steady, epoch})).is_reserved())
      << "zeroes claim nothing";
  ASSERT_TRUE(cells.spare(first).write(1s));
  EXPECT_TRUE(cells.spare(first).is_reserved());
  EXPECT_TRUE(cells.spare(first.expired()).is_reserved());
  EXPECT_FALSE(cells.spare(first.with_next_version()).is_reserved());
  EXPECT_FALSE(cells.spare(first.freed().published({ClockKind::steady, epoch})).is_reserved());
}

TEST_F(Cells, RefuseASlowWriterEvenIfTheSameIntervalWasWrittenAgain) {
  ASSERT_TRUE(cells.spare(first).write(1s));
  IntervalCells::Spare slow = cells.spare(first.with_next_version());
  ASSERT_TRUE(cells.spare(first).write(1s));
  EXPECT_FALSE(slow.write(2s));
  EXPECT_EQ(cells.read(slow.name), 1s);
}

}  // namespace
}  // namespace belfry::detail
