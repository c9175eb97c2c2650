// A coroutine that retries until it succeeds or an overall timeout passes. The timeout is a timer
// that stops a token, and the token cuts short whichever sleep is in progress.
#include <belfry/belfry.hpp>
#include <coroutine>
#include <cstdio>
#include <functional>
#include <future>
#include <stop_token>

using namespace std::chrono_literals;

/// The least a coroutine type can be. Use your framework's: any that takes standard awaiters works.
struct Outcome {
  // NOLINTNEXTLINE(readability-identifier-naming): the language fixes this name
  struct promise_type {
    Outcome get_return_object() { return {promise.get_future()}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(bool result) { promise.set_value(result); }
    void unhandled_exception() { promise.set_exception(std::current_exception()); }

    std::promise<bool> promise;
  };

  std::future<bool> succeeded;
};

Outcome retry(belfry::Scheduler& timers, std::function<bool()> attempt, belfry::Duration pause,
              belfry::Duration timeout) {
  std::stop_source give_up;
  const belfry::ScopedTimer deadline =
      timers.after(timeout).run_scoped([give_up]() mutable { give_up.request_stop(); });
  while (!attempt()) {
    // Into a variable: g++ 12 can miscompile a co_await that stands in a condition.
    const bool slept = co_await timers.sleep_for(pause, give_up.get_token());
    if (!slept) co_return false;
  }
  co_return true;
}

int main() {
  belfry::TimerService timers;

  int attempts = 0;
  const auto flaky = [&attempts] { return ++attempts == 3; };
  if (retry(timers, flaky, 5ms, 1min).succeeded.get()) {
    std::printf("succeeded at attempt %d\n", attempts);
  }

  const auto broken = [] { return false; };
  if (!retry(timers, broken, 1h, 20ms).succeeded.get()) {
    std::puts("timed out in the middle of a pause");
  }
}

// Output:
// succeeded at attempt 3
// timed out in the middle of a pause
