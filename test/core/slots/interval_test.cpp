#include "slots/interval.hpp"

#include <cstdint>

#include "slots/state.hpp"
#include "slots/storage.hpp"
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
    const PackedInterval packed = PackedInterval::of(interval).value();
    EXPECT_EQ(packed.block(), BlockIndex::none);
    EXPECT_EQ(State(Phase::idle, {never}, packed, Version{4095}).interval().value(), interval);
  }
}

TEST(PackedIntervals, NameAnyBlock) {
  for (const BlockIndex block : {BlockIndex{1}, BlockIndex{first_index + pool_capacity - 1}}) {
    EXPECT_EQ(State(Phase::armed, {}, PackedInterval::in(block)).interval().block(), block);
  }
}

TEST(PackedIntervals, KeepAnyOtherInASideBlock) {
  Storage storage(os::Pages::small);
  Caches caches;
  for (const Duration interval : {longest_in_nanoseconds + 1ns, 40h + 1ns, forever - 1ns}) {
    EXPECT_FALSE(PackedInterval::of(interval));
    EXPECT_EQ(storage.blocks[storage.pack(caches, interval).block()].interval(), interval);
  }
}

}  // namespace
}  // namespace belfry::detail
