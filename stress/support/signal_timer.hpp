#pragma once

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <ctime>

#include "support/verdict.hpp"

namespace stress {

/// Has the kernel send a signal to the thread that made this, wherever that thread then is.
class SignalTimer {
 public:
  explicit SignalTimer(int signal) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = signal;
    event._sigev_un._tid = gettid();  // older glibc has no public name for it
    require(timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0, "the check can make a timer");
  }
  SignalTimer(const SignalTimer&) = delete;
  SignalTimer& operator=(const SignalTimer&) = delete;
  ~SignalTimer() { timer_delete(timer_); }

  /// Both are under a second. With no period it sends once.
  void start(std::chrono::nanoseconds delay, std::chrono::nanoseconds period = {}) const noexcept {
    const itimerspec setting{.it_interval = {0, period.count()}, .it_value = {0, delay.count()}};
    timer_settime(timer_, 0, &setting, nullptr);
  }

 private:
  timer_t timer_{};
};

}  // namespace stress
