#include "engine/callers.hpp"

#include <latch>

#include "core/undriven.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

// These records are all that size(), stats() and the end of a scheduler visit.
TEST(Records, AreAsManyAsTheThreadsThatAreAlive) {
  constexpr int threads = 50;
  detail::Undriven timers;
  const auto records = [&] {
    int count = 0;
    timers.core().callers->for_each([&](const detail::Caller& /*record*/) { ++count; });
    return count;
  };
  const int before = records();
  std::latch enrolled(threads);
  std::latch counted(threads);
  on_threads(threads, [&](int /*thread*/) {
    timers.cancel(timers.post(forbidden));
    enrolled.arrive_and_wait();
    EXPECT_EQ(records(), before + threads);
    counted.arrive_and_wait();
  });
  EXPECT_EQ(records(), before);
}

}  // namespace
}  // namespace belfry::test
