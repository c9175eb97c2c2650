#include "engine/engine.hpp"

#include <belfry/detail/hold.hpp>
#include <random>

#include "engine/call.hpp"
#include "os/calls.hpp"
#include "time/scramble.hpp"

namespace belfry::detail {
namespace {

std::uint64_t default_seed(TimeSource time) {
  if (time == TimeSource::simulated) return 0;
  const os::NoCancellation guard;
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace

Engine::Engine(const Options& options, TimeSource time)
    : library(Library::this_copy()),
      serial(library.new_serial()),
      clocks(time),
      seed(scramble(options.seed ? *options.seed : default_seed(time))),
      on_error(options.on_error),
      admission(options.max_timers),
      storage(options.huge_pages ? os::Pages::huge : os::Pages::small),
      wall_watch(clocks),
      callers(std::make_shared<Callers>(*this)) {}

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
