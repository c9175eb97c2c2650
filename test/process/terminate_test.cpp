#include <exception>
#include <thread>

#include "process/child.hpp"

namespace belfry::test {
namespace {

// An exception that nobody catches unwinds nothing, so a lock that it was thrown under stays held.
TEST(Terminate, AHandlerCanRunTheTimerWhoseIntervalWasRefused) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    static VirtualTimers timers;
    const TimerId id = timers.run_every(1s, [] {});
    std::set_terminate([] {
      EXPECT_EQ(timers.advance(1s), 1U);
      leave_child();
    });
    std::thread([id] { timers.set_interval(id, 0s); }).join();
    ADD_FAILURE() << "a period of zero was accepted";
  }));
}

}  // namespace
}  // namespace belfry::test
