// A callback that is left by something other than a C++ exception ends the process, with a reason.

#include <pthread.h>
#include <sys/resource.h>
#include <unwind.h>

#include <csignal>

#include "process/child.hpp"
#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

void exit_thread() { pthread_exit(nullptr); }

/// As a Rust panic does.
void throw_foreign_exception() {
  static _Unwind_Exception exception{};
  exception.exception_class = 0x54'45'53'54'00'00'00'00;  // "TEST"
  _Unwind_RaiseException(&exception);
}

void expect_one_line_and_an_abort(const std::function<void()>& body) {
  const auto in_the_child = [&] {
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    arm_hang_guard();
    on_threads(1, [&](int /*thread*/) { body(); });
  };
  EXPECT_EXIT(in_the_child(), testing::KilledBySignal(SIGABRT), "^belfry: [^\n]+\n$");
}

void expect_an_abort_from_callback(DriverKind kind, void (*callback)()) {
  expect_one_line_and_an_abort([=] {
    const auto driver = kind.make({});
    driver->timers().post(callback);
    driver->run_all();
  });
}

TEST_P(EveryDriver, PthreadExitInACallbackAbortsWithOneLine) {
  expect_an_abort_from_callback(GetParam(), exit_thread);
}

TEST_P(EveryDriver, AForeignExceptionFromACallbackAbortsWithOneLine) {
  expect_an_abort_from_callback(GetParam(), throw_foreign_exception);
}

TEST(Unwinding, OutOfAHookOrAnExecutorAbortsWithOneLine) {
  const auto fail_on = [](Options options) {
    TimerService timers(std::move(options));
    timers.post([] { throw std::runtime_error("for on_error"); });
    timers.stop(Stop::run_due);
  };
  for (const auto leave : {exit_thread, throw_foreign_exception}) {
    const auto hook = [=](const auto&... /*anything*/) { leave(); };
    expect_one_line_and_an_abort([&] { fail_on({.workers = 0, .on_thread_start = hook}); });
    expect_one_line_and_an_abort([&] { fail_on({.on_error = hook}); });
    expect_one_line_and_an_abort([&] { fail_on({.executor = hook}); });
  }
}

}  // namespace
}  // namespace belfry::test
