#include "process/kernel/single_step.hpp"

#include <semaphore.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace belfry::test {
namespace {

std::atomic<bool> stepping{false};
std::atomic<int> free_steps{0};
sem_t held;
sem_t released;

void set_trap_flag([[maybe_unused]] ucontext_t& context, [[maybe_unused]] bool on) {
#if defined(__x86_64__)
  constexpr greg_t trap_flag = 0x100;
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = on ? flags | trap_flag : flags & ~trap_flag;
#endif
}

void await(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) {
  }
}

void on_trap(int /*signal*/, siginfo_t* /*info*/, void* context) {
  if (stepping && free_steps-- <= 0) {
    sem_post(&held);
    await(released);
  }
  set_trap_flag(*static_cast<ucontext_t*>(context), stepping);
}

}  // namespace

bool interrupt_after(int instructions, const std::function<void()>& call,
                     const std::function<bool()>& meanwhile) {
  struct sigaction action{};
  action.sa_sigaction = on_trap;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);
  sem_init(&held, 0, 0);
  sem_init(&released, 0, 0);

  bool interrupted = false;
  free_steps = instructions;
  stepping = true;
  std::thread other([&] {
    for (await(held); stepping; await(held)) {
      interrupted = true;
      stepping = meanwhile();
      sem_post(&released);
    }
  });
  std::raise(SIGTRAP);
  call();
  stepping = false;
  sem_post(&held);
  other.join();
  return interrupted;
}

}  // namespace belfry::test
