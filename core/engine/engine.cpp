#include "engine/engine.hpp"

#include <belfry/detail/engine_ref.hpp>

#include "engine/engine_guard.hpp"
#include "os/process.hpp"
#include "os/stderr.hpp"
#include "time/scramble.hpp"

namespace belfry::detail {
namespace {

std::uint64_t default_seed(TimeSource time) {
  return time == TimeSource::simulated ? 0 : os::random_seed();
}

}  // namespace

Engine::Engine(const Options& options, TimeSource time)
    : library(Library::this_copy()),
      serial(library.new_serial()),
      clocks(time),
      seed(scramble(options.seed ? *options.seed : default_seed(time))),
      reading_lifetimes(ReadingLifetimes::of(time)),
      on_error(options.on_error),
      timer_limit(options.max_timers),
      storage(options.huge_pages ? os::Pages::huge : os::Pages::small),
      wall_watch(clocks),
      threads(std::make_shared<ThreadRegistry>(*this)) {}

TimerId refuse_in_child(Engine& engine) noexcept {
  const unsigned forks = engine.library.forks->load(std::memory_order_relaxed);
  if (engine.forks_when_refused.exchange(forks, std::memory_order_relaxed) != forks) {
    os::print_vital_line("an add was refused", {},
                         "this scheduler was made before a fork; make a new one in the child");
  }
  return {};
}

// A forked child has no thread states, and never frees an engine that it has inherited.
[[gnu::noinline]] EngineRef::EngineRef(Engine& engine) noexcept : engine_(&engine) {
  if (ThreadState* const thread_state = EngineGuard::find_thread_state_at_entry(engine)) {
    thread_state->take_reference();
    thread_state->leave();
  }
}

[[gnu::noinline]] void EngineRef::release(Engine& engine) noexcept {
  if (ThreadState* const thread_state = EngineGuard::find_thread_state_at_entry(engine)) {
    thread_state->release_reference();
    thread_state->leave();
  }
}

}  // namespace belfry::detail
