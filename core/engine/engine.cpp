#include "engine/engine.hpp"

#include <random>

#include "engine/call.hpp"
#include "slots/scramble.hpp"

namespace belfry::detail {
namespace {

std::uint64_t default_seed(TimeSource time) {
  if (time == TimeSource::simulated) return 0;
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace

Engine::Engine(const Options& options, TimeSource time)
    : clocks_(time),
      max_timers_(options.max_timers),
      seed_(scramble(options.seed ? *options.seed : default_seed(time))),
      on_error_(options.on_error) {}

std::shared_ptr<Engine> Engine::make(const Options& options, TimeSource time) {
  std::shared_ptr<Engine> engine(new Engine(options, time), retire);
  engine->callers_.set_owner(engine);
  return engine;
}

// Calls hold no reference, as that would be a write to a line that all producers share. So the last
// reference may go while an add that has been signalled for is still returning, or from a capture's
// destructor inside this thread's own cancel.
void Engine::retire(Engine* engine) noexcept {
  if (engine->inert()) return;
  Caller* const mine = engine->callers_.find();
  if (mine != nullptr && mine->depth.load(std::memory_order_relaxed) != 0) {
    mine->must_free_engine = true;
    return;
  }
  engine->callers_.wait_until_out();
  delete engine;
}

void Engine::count_wakeup() noexcept {
  call(false, [](Caller& caller) {
    caller.counters.wakeups.add();
    return true;
  });
}

}  // namespace belfry::detail
