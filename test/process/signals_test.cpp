#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <string_view>

#include "process/child.hpp"
#include "support/captures.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST(Signals, TheServicesThreadsBlockAsynchronousOnesButForTheProfilers) {
  Count threads = 0;
  const auto check_mask = [&](std::string_view /*name*/) {
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGCHLD, SIGPIPE, SIGUSR1,
                             SIGUSR2, SIGWINCH, SIGRTMIN}) {
      EXPECT_TRUE(is_blocked(signal)) << signal;
    }
    for (const int signal : {SIGPROF, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
      EXPECT_FALSE(is_blocked(signal)) << signal;
    }
    ++threads;
  };
  TimerService({.workers = 2, .on_thread_start = check_mask}).stop();
  EXPECT_EQ(threads, 3);
  EXPECT_FALSE(is_blocked(SIGINT));
}

// Were a thread of the service to take the signal, it would end the child.
TEST(Signals, MainGetsOneThatItBlocksAfterCreatingTheService) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    TimerService timers;
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
    kill(getpid(), SIGUSR1);
    await_a_run(timers);
    int received = 0;
    EXPECT_EQ(sigwait(&wanted, &received), 0);
    EXPECT_EQ(received, SIGUSR1);
  }));
}

sigset_t block_every_signal() {
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, SIGALRM);  // the hang guard's
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  return all;
}

TEST(Signals, WhatTheCreatorBlockedStaysBlockedAndNothingElseIsAdded) {
  on_threads(1, [](int /*thread*/) {
    sigset_t own;
    sigemptyset(&own);
    for (const int signal : {SIGPROF, SIGTRAP}) sigaddset(&own, signal);
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
    Count threads = 0;
    const auto check_mask = [&](std::string_view /*name*/) {
      for (const int signal : {SIGPROF, SIGTRAP, SIGTERM})
        EXPECT_TRUE(is_blocked(signal)) << signal;
      for (const int signal : {SIGSEGV, SIGABRT}) EXPECT_FALSE(is_blocked(signal)) << signal;
      ++threads;
    };
    TimerService({.workers = 2, .on_thread_start = check_mask}).stop();
    EXPECT_EQ(threads, 3);
    EXPECT_FALSE(is_blocked(SIGTERM));
  });
}

// The signals are pending from the start, so a thread that unblocked one for a moment would die.
TEST(Signals, AProgramThatBlocksThemAllGetsEachFromSigwait) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    const sigset_t all = block_every_signal();
    for (const int signal : {SIGABRT, SIGPROF}) kill(getpid(), signal);
    TimerService timers;
    await_a_run(timers);
    on_threads(1, [](int /*thread*/) { await_a_run(shared()); });
    std::set<int> received;
    for (int signal = 0; received.size() < 2 && sigwait(&all, &signal) == 0;)
      received.insert(signal);
    EXPECT_EQ(received, (std::set{SIGABRT, SIGPROF}));
  }));
}

TEST(Signals, AProfilersInterruptionsLoseNoTimerAndStartNoneEarly) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    struct sigaction action = {};
    action.sa_handler = [](int /*signal*/) {};
    sigaction(SIGPROF, &action, nullptr);
    TimerService timers({.workers = 1});
    timers.every(2ms).at_most(10).run([](Tick& tick) { EXPECT_GE(Clock::now(), tick.deadline()); });
    eventually([&] {
      for (const pid_t thread : threads_named("belfry-")) tgkill(getpid(), thread, SIGPROF);
      return timers.size() == 0;
    });
    EXPECT_EQ(timers.stats().runs, 10U);
  }));
}

}  // namespace
}  // namespace belfry::test
