#include "os/cycle_counter.hpp"

#include "support/testing.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

// The counter is read outside the readings of the clock, so a stall can only add to its count.
TEST(CycleCounter, CountsAtLeastAsFastAsItIsTakenTo) {
  const Cycles promised = os::cycles_within(1ms);
  if (promised == Cycles::none) GTEST_SKIP() << "the kernel keeps time by another source";
  const Cycles before = os::read_cycle_counter();
  for (const TimePoint start = Clock::now(); Clock::now() - start < 1ms;) {
  }
  EXPECT_GE(os::read_cycle_counter() - before, promised);
}

}  // namespace
}  // namespace belfry::detail
