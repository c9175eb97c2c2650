#include <pthread.h>
#include <unistd.h>

#include <csignal>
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
