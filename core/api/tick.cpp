#include <belfry/tick.hpp>
#include <stdexcept>

#include "engine/arguments.hpp"
#include "engine/engine.hpp"

namespace belfry {
namespace {

void require_period(bool repeats) {
  if (!repeats) throw std::logic_error("belfry: Tick::again needs a timer with a period");
}

}  // namespace

bool Tick::again(AnyDuration delay) {
  require_period(repeats_);
  return engine_->reset(id_, detail::checked(delay));
}

bool Tick::again(AnyTime when) {
  require_period(repeats_);
  return engine_->reset(id_, detail::checked(when));
}

void Tick::stop() noexcept { engine_->make_run_last(id_); }

}  // namespace belfry
