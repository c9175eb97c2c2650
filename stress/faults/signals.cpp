// Signals break into every wait of the library while the full oracle watches a crowd.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <belfry/timer_service.hpp>
#include <csignal>
#include <cstdio>
#include <thread>

#include "faults/faults.hpp"
#include "support/ledger.hpp"
#include "support/signal_timer.hpp"
#include "support/threads.hpp"
#include "support/verdict.hpp"
#include "support/watchdog.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

constexpr int wanted_interrupts = 5'000;
constexpr int wanted_stops = 100;

std::atomic<int> interrupts{0};

/// A short crowd with slow callbacks, so that threads sleep in cancel_and_wait too.
void play_a_crowd(Random& random, const std::function<void()>& on_each_thread) {
  belfry::TimerService timers({.workers = random.pick({0U, 2U}),
                               .on_thread_start = [&](std::string_view) { on_each_thread(); }});
  Ledger ledger(timers, random);
  on_threads(3, random, [&](unsigned /*index*/, Random& own) {
    on_each_thread();
    Actor& actor = ledger.new_actor(own);
    const auto dawdle = [](Timer, belfry::Tick&) { std::this_thread::sleep_for(200us); };
    for (int step = 0; step < 300; ++step) {
      actor.act();
      if (!own.one_in(30)) continue;
      const Timer slow = actor.add({.on_run = dawdle});
      std::this_thread::sleep_for(50us);
      actor.cancel_and_wait(slow);
    }
  });
  ledger.settle();
}

/// Sends SIGPROF, the one signal that the service's threads take, to this thread until it exits.
void interrupt_this_thread() {
  thread_local const SignalTimer timer(SIGPROF);
  timer.start(100us, 300us);
}

}  // namespace

void interrupt_system_calls() {
  const Watchdog watchdog;
  struct sigaction action{};  // without SA_RESTART
  action.sa_handler = [](int /*signal*/) { ++interrupts; };
  sigaction(SIGPROF, &action, nullptr);

  Random random(1);
  while (interrupts < wanted_interrupts) play_a_crowd(random, interrupt_this_thread);
  std::printf("%d interrupts\n", interrupts.load());
}

void stop_and_continue() {
  static std::atomic<bool> dismissed{false};
  std::signal(SIGTERM, [](int /*signal*/) { dismissed = true; });
  Random random(1);
  const pid_t child = fork();
  require(child >= 0, "the check can fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const Watchdog watchdog;
    do {
      play_a_crowd(random, [] {});
    } while (!dismissed);
    return;
  }

  int status = 0;
  for (int stops = 0; stops < wanted_stops; ++stops) {
    std::this_thread::sleep_for(random.up_to(5ms));
    kill(child, SIGSTOP);
    require(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status),
            "the process lives through SIGSTOP and SIGCONT");
    std::this_thread::sleep_for(random.up_to(5ms));
    kill(child, SIGCONT);
  }
  kill(child, SIGTERM);
  require(waitpid(child, &status, 0) == child && status == 0,
          "every timer is accounted for after SIGSTOP and SIGCONT");
}

}  // namespace stress
