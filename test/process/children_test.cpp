// The signal mask of a process that a callback starts.

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "process/child.hpp"

namespace belfry::test {
namespace {

using Signals = std::vector<int>;

Signals blocked_signals() {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  Signals blocked;
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    if (sigismember(&mask, signal) == 1) blocked.push_back(signal);
  }
  return blocked;
}

void block_only(const Signals& signals) {
  sigset_t mask;
  sigemptyset(&mask);
  for (const int signal : signals) sigaddset(&mask, signal);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

/// Runs `body` as a callback, once the service's other threads are out of the allocator.
void in_a_callback(Options options, const std::function<void()>& body) {
  TimerService timers(std::move(options));
  std::latch ran(1);
  timers.post([&] {
    await_sleep_of_threads();
    body();
    ran.count_down();
  });
  ran.wait();
}

void expect_a_fork_to_block(const Signals& signals) {
  const Signals own = blocked_signals();
  EXPECT_TRUE(succeeds_in_a_child([&] { EXPECT_EQ(blocked_signals(), signals); }));
  EXPECT_EQ(blocked_signals(), own);
}

/// The way that the guide shows.
pid_t spawn_with_no_signal_blocked(char* const* arguments) {
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = -1;
  const int error = posix_spawnp(&child, arguments[0], nullptr, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  return error == 0 ? child : -1;
}

/// A program that ends by itself, with a status of 0, if it is deaf to SIGTERM.
char* const* sleeper() {
  static std::string program = "sleep";
  static std::string seconds = "10";
  static const std::array<char*, 3> arguments{program.data(), seconds.data(), nullptr};
  return arguments.data();
}

void expect_sigterm_to_end(pid_t child) {
  ASSERT_GT(child, 0);
  kill(child, SIGTERM);
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(testing::KilledBySignal(SIGTERM)(status)) << status;
}

TEST(Children, AForkFromACallbackHasTheMaskOfTheServicesCreator) {
  on_threads(1, [](int /*thread*/) {
    block_only({SIGUSR2});
    for (const unsigned workers : {0U, 1U}) {
      in_a_callback({.workers = workers}, [] { expect_a_fork_to_block({SIGUSR2}); });
    }
  });
}

TEST(Children, AServiceMadeInACallbackPassesOnTheFirstCreatorsMask) {
  on_threads(1, [](int /*thread*/) {
    block_only({SIGUSR2});
    in_a_callback({.workers = 0},
                  [] { in_a_callback({.workers = 0}, [] { expect_a_fork_to_block({SIGUSR2}); }); });
  });
}

TEST(Children, AForkFromAnyOtherThreadOrFromTheChildKeepsItsMask) {
  const auto expect_own_mask = [] {
    block_only({SIGUSR1});
    expect_a_fork_to_block({SIGUSR1});
  };
  in_a_callback({.workers = 0}, [&] { EXPECT_TRUE(succeeds_in_a_child(expect_own_mask)); });
  on_threads(1, [&](int /*thread*/) { expect_own_mask(); });
}

TEST(Children, AProgramThatACallbackForksAndExecsObeysSigterm) {
  in_a_callback({.workers = 1}, [] {
    char* const* const arguments = sleeper();
    const pid_t child = fork();
    if (child == 0) _exit(execvp(arguments[0], arguments));
    expect_sigterm_to_end(child);
  });
}

TEST(Children, AProgramSpawnedWithAnEmptyMaskObeysSigterm) {
  in_a_callback({.workers = 1},
                [] { expect_sigterm_to_end(spawn_with_no_signal_blocked(sleeper())); });
}

TEST(Children, ACommandOfSystemObeysSigtermOnceTheHookUnblocksSignals) {
  const auto unblock = [](std::string_view /*name*/) { block_only({}); };
  in_a_callback({.workers = 1, .on_thread_start = unblock}, [] {
    // NOLINTNEXTLINE(concurrency-mt-unsafe, bugprone-command-processor): the subject here
    EXPECT_TRUE(testing::KilledBySignal(SIGTERM)(std::system("kill -TERM $$")));
  });
}

}  // namespace
}  // namespace belfry::test
