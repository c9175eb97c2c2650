#include "engine/engine.hpp"

#include <belfry/detail/share.hpp>
#include <random>

#include "engine/trim.hpp"
#include "os/cancellation.hpp"
#include "slots/scramble.hpp"

namespace belfry::detail {
namespace {

std::uint64_t default_seed(TimeSource time) {
  if (time == TimeSource::simulated) return 0;
  const os::NoCancellation guard;
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

void release_share(ShareCount& shares) noexcept {
  if (shares.count.fetch_sub(1, std::memory_order_acq_rel) == 1) shares.engine->drop_user();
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
      callers(*this) {}

std::shared_ptr<Engine> Engine::make(const Options& options, TimeSource time) {
  return {new Engine(options, time), shut_down};
}

// Calls hold no reference, as that would be a write to a line that all producers share. So the last
// one may go while an add that has been signalled for is still returning.
void Engine::shut_down(Engine* engine) noexcept {
  if (engine->inert()) return;
  bool handles_left = false;
  engine->callers.for_each([&](Caller& record) {
    while (record.depth.load(std::memory_order_acquire) != 0) seam::back_off();
    handles_left |= record.shares.count.load(std::memory_order_relaxed) > 1;
  });
  engine->doorbell.connect(nullptr);
  engine->on_error = nullptr;
  if (handles_left) trim_storage(*engine);
  engine->callers.for_each([](Caller& record) { release_share(record.shares); });
  engine->drop_user();
}

[[gnu::noinline]] void Engine::drop_user() noexcept {
  if (users.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

// Relaxed: the caller is inside a call, or has a Share already, so the engine has a user.
Share::Share(ShareCount& count) noexcept : count_(&count) {
  if (count.count.fetch_add(1, std::memory_order_relaxed) == 0) [[unlikely]]
    count.engine->users.fetch_add(1, std::memory_order_relaxed);
}

void Share::release(ShareCount& count) noexcept { release_share(count); }

Engine& Share::engine() const noexcept { return *count_->engine; }

}  // namespace belfry::detail
