#include "engine/thread_registry.hpp"

#include <latch>

#include "core/undriven.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

// These thread states are all that size(), stats() and the end of a scheduler visit.
TEST(ThreadStates, AreAsManyAsTheThreadsThatAreAlive) {
  constexpr int threads = 50;
  detail::Undriven timers;
  const auto thread_states = [&] {
    int count = 0;
    timers.core().threads->for_each([&](const detail::ThreadState& /*thread_state*/) { ++count; });
    return count;
  };
  const int before = thread_states();
  std::latch registered(threads);
  std::latch counted(threads);
  on_threads(threads, [&](int /*thread*/) {
    timers.cancel(timers.post(forbidden));
    registered.arrive_and_wait();
    EXPECT_EQ(thread_states(), before + threads);
    counted.arrive_and_wait();
  });
  EXPECT_EQ(thread_states(), before);
}

}  // namespace
}  // namespace belfry::test
