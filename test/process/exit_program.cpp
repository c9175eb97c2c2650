// Ends a process that uses shared(), in the way that its argument names. The status must be 0.

#include <unistd.h>

#include <belfry/belfry.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <latch>
#include <string_view>

#include "support/coroutine.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(1);
}

/// Calls a function from a static destructor.
struct AtExit {
  ~AtExit() {
    if (action) action();
  }
  std::function<void()> action;
};

// Made before the service, so destroyed after its stop.
AtExit after_the_stop;
belfry::ScopedTimer early_handle;

void await_a_run() {
  std::latch ran(1);
  const belfry::ScopedTimer timer =
      belfry::shared().after(1ms).run_scoped([&] { ran.count_down(); });
  ran.wait();
}

void use_a_stopped_service() {
  belfry::Scheduler& timers = belfry::shared();
  require(timers.stopped(), "shared() is stopped at exit");
  require(!timers.post([] {}), "an add after the stop gives an empty id");
  require(!timers.remaining(early_handle.id()), "the stop ended the timers");
}

void start_timers() {
  after_the_stop.action = use_a_stopped_service;
  belfry::shared().run_every(1ms, [] {});
  early_handle = belfry::shared().every(1ms).run_scoped([] {});
  static const belfry::ScopedTimer late_handle = belfry::shared().every(1ms).run_scoped([] {});
  await_a_run();
}

belfry::test::Coroutine sleep_for_ever() {
  for (;;) co_await belfry::shared().sleep_for(1ms);
}

}  // namespace

int main(int argc, char** argv) {
  belfry::test::arm_hang_guard();
  const std::string_view way = argc == 2 ? argv[1] : "";
  if (way == "by_returning_from_main") {
    start_timers();
    static const AtExit before_the_stop{await_a_run};
  } else if (way == "from_a_callback") {
    start_timers();
    static std::latch handle_is_stored(1);
    static const belfry::ScopedTimer own = belfry::shared().after(1ms).run_scoped([] {
      handle_is_stored.wait();
      std::exit(0);  // NOLINT(concurrency-mt-unsafe): no other thread exits
    });
    handle_is_stored.count_down();
    for (;;) pause();
  } else if (way == "with_a_first_use_in_a_static_destructor") {
    after_the_stop.action = await_a_run;
  } else if (way == "with_a_coroutine_in_a_sleep_loop") {
    after_the_stop.action = [loop = sleep_for_ever()] { loop.handle.destroy(); };
    await_a_run();
  } else {
    require(false, "the argument names a way to exit");
  }
}
