// The demo's verdict is worth something only if a wrong server fails it.
#include "load_client.hpp"

#include <gtest/gtest.h>

#include <belfry/belfry.hpp>

#include "server.hpp"

using namespace std::chrono_literals;

namespace {

LoadReport drive(Timeouts enforced, Timeouts believed) {
  belfry::TimerService timers;
  const Server server(timers, enforced, 0, 2);
  return drive_load(server.port(),
                    {.connections = 5, .timeouts = believed, .duration = 0s, .patience = 100ms});
}

TEST(LoadClient, FailsAServerThatClosesEarly) {
  const LoadReport report = drive({50ms, 50ms}, {1h, 1h});
  EXPECT_GE(report.early, report.silent + report.trickling);
  EXPECT_FALSE(report.passed());
}

TEST(LoadClient, FailsAServerThatNeverCloses) {
  const LoadReport report = drive({1h, 1h}, {50ms, 50ms});
  EXPECT_EQ(report.survivors, report.silent + report.trickling);
  EXPECT_FALSE(report.passed());
}

}  // namespace
