// Runs a timer, and uses each thing that has to cross the library's boundary in its own way: a
// virtual destructor, a free function and an exception's type.
#include <belfry/belfry.hpp>
#include <cstdio>
#include <latch>
#include <memory>

using namespace std::chrono_literals;

int main() {
  std::latch ran(1);
  const belfry::ScopedTimer timer =
      belfry::shared().after(1ms).run_scoped([&ran] { ran.count_down(); });
  ran.wait();

  const std::unique_ptr<belfry::Scheduler> limited =
      std::make_unique<belfry::TimerLoop>(belfry::Options{.max_timers = 1});
  limited->run_after(1h, [] {});
  try {
    limited->run_after(1h, [] {});
  } catch (const belfry::TooManyTimers&) {
    std::printf("belfry %d.%d.%d ran a timer\n", BELFRY_VERSION_MAJOR, BELFRY_VERSION_MINOR,
                BELFRY_VERSION_PATCH);
    return 0;
  }
  return 1;
}
