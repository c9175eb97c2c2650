#include "engine/engine.hpp"

#include <belfry/detail/hold.hpp>

#include "engine/call.hpp"
#include "os/messages.hpp"
#include "os/process.hpp"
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
      admission(options.max_timers),
      storage(options.huge_pages ? os::Pages::huge : os::Pages::small),
      wall_watch(clocks),
      callers(std::make_shared<Callers>(*this)) {}

TimerId refuse_in_child(Engine& engine) noexcept {
  const unsigned forks = engine.library.forks->load(std::memory_order_relaxed);
  if (engine.forks_when_refused.exchange(forks, std::memory_order_relaxed) != forks) {
    os::print_vital_line("an add was refused", {},
                         "this scheduler was made before a fork; make a new one in the child");
  }
  return {};
}

// A forked child has no records, and never frees an engine that it has inherited.
[[gnu::noinline]] Hold::Hold(Engine& engine) noexcept : engine_(&engine) {
  if (Caller* const record = Call::find_record_at_entry(engine)) {
    record->take_hold();
    record->leave();
  }
}

[[gnu::noinline]] void Hold::release(Engine& engine) noexcept {
  if (Caller* const record = Call::find_record_at_entry(engine)) {
    record->release_hold();
    record->leave();
  }
}

}  // namespace belfry::detail
