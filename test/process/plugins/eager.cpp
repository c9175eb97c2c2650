// Makes a plugin hard to load and to unload: it has much thread-local storage, and it can use
// timers while the loader holds its lock. The variable USE_TIMERS_IN says when.

#include <array>
#include <cstddef>
#include <cstdlib>
#include <latch>
#include <string_view>
#include <thread>

#include "process/plugins/copy.hpp"

namespace belfry::test {
namespace {

/// More than the loader keeps spare for libraries that ask for static thread-local storage.
[[gnu::used]] thread_local std::array<std::byte, 4096> scratch;

void run_a_timer() {
  std::latch ran(1);
  TimerService timers({.workers = 1});
  timers.post([&] { ran.count_down(); });
  ran.wait();
}

bool asked_for(std::string_view place) {
  const char* const asked = std::getenv("USE_TIMERS_IN");  // NOLINT(concurrency-mt-unsafe)
  return asked != nullptr && asked == place;
}

const struct Lifetime {
  Lifetime() {
    if (asked_for("constructor")) std::thread(run_a_timer).join();
  }
  ~Lifetime() {
    if (asked_for("destructor")) run_a_timer();
  }
} lifetime;  // NOLINT(bugprone-throwing-static-initialization): work at loading is the subject

}  // namespace
}  // namespace belfry::test
