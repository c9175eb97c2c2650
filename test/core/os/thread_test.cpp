#include <system_error>

#include "core/calls.hpp"
#include "support/proc.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

TEST(NoThreads, IsASystemErrorThatNamesTheCallAndLeaksNothing) {
  const auto descriptors = open_descriptors();
  for (int allowed = 0; allowed < 3; ++allowed) {
    EXPECT_TRUE(throws<std::system_error>("pthread_create", [&] {
      with_threads(allowed, [] { const TimerService timers({.workers = 2, .name = "doomed"}); });
    }));
    EXPECT_EQ(open_descriptors(), descriptors);
    eventually([] { return threads_named("doomed").empty(); });
  }
}

}  // namespace
}  // namespace belfry::test
