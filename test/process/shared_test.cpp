#include <array>
#include <cstddef>

#include "process/child.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

// In a child, so that this process never has the threads of shared().
TEST(Shared, IsOneServiceThatStartsOnFirstUse) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    EXPECT_TRUE(threads_named("belfry-").empty());
    std::array<Scheduler*, 4> seen{};
    on_threads(4, [&](int thread) { seen.at(static_cast<std::size_t>(thread)) = &shared(); });
    for (const Scheduler* scheduler : seen) EXPECT_EQ(scheduler, &shared());
    eventually([] { return threads_named("belfry-").size() == default_workers() + 1; });
    await_a_run(shared());
  }));
}

}  // namespace
}  // namespace belfry::test
