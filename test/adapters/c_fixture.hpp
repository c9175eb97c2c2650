#pragma once

#include <belfry/belfry.h>
#include <poll.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "support/captures.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {

constexpr std::int64_t ns(Duration duration) { return duration.count(); }

/// The `arg` of a timer.
struct Probe {
  static void run(void* arg) {
    auto& probe = *static_cast<Probe*>(arg);
    probe.on_run();
    ++probe.runs;
  }
  static void release(void* arg) {
    auto& probe = *static_cast<Probe*>(arg);
    probe.on_release();
    ++probe.releases;
  }
  int add_after(belfry_timers* timers, Duration delay) {
    return belfry_run_after(timers, ns(delay), run, release, this, &id);
  }
  int add_every(belfry_timers* timers, Duration period) {
    return belfry_run_every(timers, ns(period), run, release, this, &id);
  }
  int make_timer(belfry_timers* timers) {
    return belfry_timer_new(timers, run, release, this, &timer);
  }

  belfry_id id = 0;
  belfry_timer* timer = nullptr;
  Count runs = 0;
  Count releases = 0;
  std::function<void()> on_run = nothing;
  std::function<void()> on_release = nothing;
};

inline bool fd_is_readable(belfry_timers* loop, int timeout_ms) {
  pollfd watch{belfry_loop_fd(loop), POLLIN, 0};
  return poll(&watch, 1, timeout_ms) == 1;
}

/// The parameter is the number of workers of a service, or empty for a loop.
class CInterface : public testing::TestWithParam<std::optional<int>> {
 protected:
  void SetUp() override {
    ASSERT_EQ(GetParam() ? belfry_service_new(*GetParam(), &timers) : belfry_loop_new(&timers), 0);
  }
  void TearDown() override { belfry_free(timers); }

  void free_now() {
    belfry_free(timers);
    timers = nullptr;
  }
  void run_until(const std::function<bool()>& condition) {
    if (GetParam()) return eventually(condition);
    while (!condition()) {
      if (fd_is_readable(timers, 1)) belfry_loop_run_due(timers, SIZE_MAX);
    }
  }
  void run_until_released() {
    run_until([&] { return probe.releases > 0; });
  }

  Probe probe;
  belfry_timers* timers = nullptr;
};

inline std::string name_of_driver(const testing::TestParamInfo<std::optional<int>>& test) {
  if (!test.param) return "Loop";
  return *test.param < 0 ? "DefaultWorkers" : "Workers" + std::to_string(*test.param);
}

}  // namespace belfry::test
