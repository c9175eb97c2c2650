// What trim leaves to the C library.

#include <algorithm>
#include <cstdint>
#include <random>
#include <stop_token>
#include <vector>

#include "support/memory.hpp"
#include "support/testing.hpp"

namespace belfry::test {
namespace {

TEST(Malloc, TrimAndMallocTrimTogetherGiveBackFourFifthsOfASpikeWithStopTokens) {
  if (BELFRY_SANITIZED) GTEST_SKIP() << "a sanitizer has its own malloc";
  VirtualTimers timers;
  const std::stop_source source;
  std::vector<TimerId> ids(200'000);
  const std::int64_t baseline = resident_baseline();
  for (TimerId& id : ids) id = timers.after(1h).stop_on(source.get_token()).run(forbidden);
  const std::int64_t spike = resident_bytes() - baseline;
  std::ranges::shuffle(ids, std::mt19937_64(1));
  for (const TimerId id : ids) timers.cancel(id);
  timers.trim();
  EXPECT_LE(resident_baseline() - baseline, spike / 5);  // which calls malloc_trim
}

}  // namespace
}  // namespace belfry::test
