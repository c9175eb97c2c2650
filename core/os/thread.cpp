#include "os/thread.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>

#include "os/error.hpp"

namespace belfry::detail::os {
namespace {

struct Start {
  std::string name;
  std::function<void()> body;
};

void* enter(void* argument) {
  const std::unique_ptr<Start> start(static_cast<Start*>(argument));
  pthread_setname_np(pthread_self(), start->name.c_str());
  start->body();
  return nullptr;
}

// Faults stay deliverable, so that crash handlers work, and so does the profiler's signal.
sigset_t asynchronous_signals() noexcept {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF}) {
    sigdelset(&signals, signal);
  }
  return signals;
}

Affinity affinity_of(pid_t thread) noexcept {
  std::array<cpu_set_t, 8> sets{};  // Linux supports at most 8,192 CPUs
  if (sched_getaffinity(thread, sizeof sets, sets.data()) != 0) return {1, 0};
  std::size_t lowest = 0;
  while (!CPU_ISSET_S(lowest, sizeof sets, sets.data())) ++lowest;
  return {static_cast<unsigned>(CPU_COUNT_S(sizeof sets, sets.data())), static_cast<int>(lowest)};
}

}  // namespace

// A thread inherits its creator's mask, so it never exists with a signal unblocked.
Thread::Thread(std::string name, std::function<void()> body) {
  auto start = std::make_unique<Start>(Start{std::move(name), std::move(body)});
  const sigset_t blocked = asynchronous_signals();
  sigset_t before;
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const int error = pthread_create(&handle_, nullptr, enter, start.get());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  check(error, "pthread_create");
  [[maybe_unused]] const Start* owned_by_the_thread = start.release();
}

Thread::~Thread() {
  if (joinable_) pthread_detach(handle_);
}

void Thread::join() noexcept {
  if (std::exchange(joinable_, false)) pthread_join(handle_, nullptr);
}

Affinity thread_affinity() noexcept { return affinity_of(gettid()); }
Affinity process_affinity() noexcept { return affinity_of(getpid()); }

}  // namespace belfry::detail::os
