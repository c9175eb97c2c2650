#include "os/thread.hpp"

#include <csignal>
#include <memory>
#include <mutex>

#include "os/syscalls.hpp"

namespace belfry::detail::os {
namespace {

struct ThreadStart {
  std::string name;
  std::function<void()> body;
  Inherit inherit = Inherit::creator;
  sigset_t creator_mask{};
  std::mutex setting_up;  // held by the creator while it may still change the new thread
};

/// On one of Belfry's threads, the signal mask that it would have had as an ordinary one.
constinit thread_local const sigset_t* ordinary_mask = nullptr;

void* enter_thread(void* argument) {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(argument));
  pthread_setname_np(pthread_self(), start->name.c_str());
  start->setting_up.lock();
  start->setting_up.unlock();
  if (start->inherit == Inherit::process) adopt_main_thread_settings();
  ordinary_mask = &start->creator_mask;
  std::exchange(start->body, nullptr)();
  ordinary_mask = nullptr;
  return nullptr;
}

// Faults and the profiler's signal are left out, so that crash handlers and profilers work.
sigset_t asynchronous_signals() noexcept {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF}) {
    sigdelset(&signals, signal);
  }
  return signals;
}

// A thread inherits its creator's mask, so it never exists with a signal unblocked. The mask is
// only added to: a program that waits for a signal with sigwait needs it blocked on every thread.
void create_with_signals_blocked(pthread_t& handle, ThreadStart& start) {
  const sigset_t blocked = asynchronous_signals();
  sigset_t before;
  check(pthread_sigmask(SIG_BLOCK, &blocked, &before), "pthread_sigmask");
  start.creator_mask = ordinary_mask != nullptr ? *ordinary_mask : before;
  const int error = pthread_create(&handle, nullptr, enter_thread, &start);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  check(error, "pthread_create");
}

}  // namespace

// A mask outlasts exec, so the new program would be deaf to SIGTERM.
void restore_signal_mask() noexcept {
  if (const sigset_t* mask = std::exchange(ordinary_mask, nullptr)) {
    pthread_sigmask(SIG_SETMASK, mask, nullptr);
  }
}

Thread::Thread(std::string name, std::function<void()> body, Inherit inherit) {
  auto start = std::make_unique<ThreadStart>();
  start->name = std::move(name);
  start->body = std::move(body);
  if (inherit == Inherit::process && !on_main_thread()) start->inherit = Inherit::process;

  const std::lock_guard lock(start->setting_up);
  create_with_signals_blocked(handle_, *start);
  const ThreadStart* const owned_by_the_thread = start.release();
  if (owned_by_the_thread->inherit == Inherit::process) schedule_like_main_thread(handle_);
}

Thread::~Thread() {
  if (joinable_) pthread_detach(handle_);
}

void Thread::join() noexcept {
  const NoCancellation no_cancellation;
  if (std::exchange(joinable_, false)) pthread_join(handle_, nullptr);
}

}  // namespace belfry::detail::os
