#pragma once

#include "operations/stop.hpp"
#include "support/testing.hpp"

namespace belfry::detail {

/// A scheduler on simulated clocks, for a test that supplies its driver's parts.
class Undriven : public Scheduler {
 public:
  Undriven() : Scheduler({}, TimeSource::simulated) {}
  ~Undriven() override { stop(core(), Stop::cancel_pending); }

  [[nodiscard]] Engine& core() const { return *engine(); }
  [[nodiscard]] State state_of(TimerId id) const {
    return core().storage.slots[index_of(key_of(id))].state();
  }
  void pass(Duration time) const {
    for (const ClockKind clock : all_clocks) core().clocks.move(clock, time);
  }
};

}  // namespace belfry::detail
