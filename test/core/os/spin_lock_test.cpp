#include "os/spin_lock.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <chrono>
#include <latch>
#include <mutex>
#include <thread>

#include "support/waiting.hpp"

namespace belfry::detail {
namespace {

// At the briefest nap, this wait would take thousands.
TEST(SpinLocks, AWaiterNapsEverLongerSoThatACrowdLeavesTheHolderItsCpu) {
  SpinLock lock;
  std::latch started(1);
  rusage usage{};
  std::unique_lock held(lock);
  std::thread waiter([&] {
    started.count_down();
    const std::lock_guard own(lock);
    EXPECT_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
  });
  started.wait();
  test::let_time_pass(std::chrono::milliseconds{200});
  held.unlock();
  waiter.join();
  EXPECT_LT(usage.ru_nvcsw, 300);
}

}  // namespace
}  // namespace belfry::detail
