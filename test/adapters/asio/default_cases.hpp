#pragma once

// AsioTimer with no use_scheduler, where it differs from one on a service.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "adapters/asio/support.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

#define DEFAULT_TEST(name) EXPAND(TEST, SUITE_NAMED(ByDefault), name)

/// Runs `body` in a new process, in which no other test has run, and expects it to exit with zero.
void expect_success_alone(void (*body)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(body(), testing::ExitedWithCode(0), "");
}

bool expires(AsioTimer& timer, net::io_context& context) {
  bool expired = false;
  timer.expires_after(1ms);
  timer.async_wait([&](ErrorCode error) { expired = !error; });
  return context.run_one() == 1 && expired;
}

DEFAULT_TEST(OneRunOneDeliversAnExpiry) {
  net::io_context context;
  AsioTimer timer(context);
  EXPECT_TRUE(expires(timer, context));
}

DEFAULT_TEST(ItWorksWithLockingOff) {
  net::io_context context(NO_LOCKING);
  AsioTimer timer(context);
  EXPECT_TRUE(expires(timer, context));
}

DEFAULT_TEST(ItsNowIsTheSteadyClocks) {
  net::io_context context;
  const TimePoint before = Clock::now();
  const TimePoint reading = AsioTimer(context).now();
  EXPECT_GE(reading, before);
  EXPECT_LE(reading, Clock::now());
}

DEFAULT_TEST(ItIsWithinATenthOfSteadyTimersSize) {
  EXPECT_LE(sizeof(AsioTimer) * 10, sizeof(net::steady_timer) * 11);
}

DEFAULT_TEST(ItStartsNoThread) {
  expect_success_alone([] {
    const auto threads = threads_named("");
    net::io_context context;
    AsioTimer timer(context);
    _exit(expires(timer, context) && threads_named("") == threads ? 0 : 1);
  });
}

DEFAULT_TEST(AWaitExpiresInTheChildAfterNotifyFork) {
  expect_success_alone([] {
    arm_hang_guard();
    Log log;
    net::io_context context;
    AsioTimer timer(context, 20ms);
    timer.async_wait(log('a'));
    context.notify_fork(net::io_context::fork_prepare);
    if (const pid_t child = fork(); child != 0) {
      int status = 0;
      _exit(child > 0 && waitpid(child, &status, 0) == child && status == 0 ? 0 : 1);
    }
    arm_hang_guard();
    context.notify_fork(net::io_context::fork_child);
    context.run();
    _exit(log.text == "a:ok" ? 0 : 1);
  });
}

DEFAULT_TEST(AWaitInAStaticDestructorExpires) {
  expect_success_alone([] {
    static struct Client {
      ~Client() { _exit(expires(*linger, context) ? 0 : 1); }

      net::io_context context;
      std::optional<AsioTimer> linger;
    } client;
    client.linger.emplace(client.context);
    std::exit(1);  // NOLINT(concurrency-mt-unsafe): this is the only thread
  });
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
