#pragma once

// The stop's handshake. `stop` closes the gate and then sweeps the slots. Whoever could keep a
// timer alive (an add, a move, an arm, a disarm, the end of a run) changes the slot and then reads
// the gate, and cancels that timer if it is closed. All of it is sequentially consistent, so no
// timer escapes both.

#include <atomic>
#include <belfry/policy.hpp>
#include <cstdint>

#include "os/seam.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

class StopGate {
 public:
  enum class Phase : std::uint8_t { open, reading_clocks, running_due, cancelling };

  [[nodiscard]] Phase phase() const noexcept { return phase_.load(std::memory_order_seq_cst); }
  [[nodiscard]] bool closed() const noexcept { return phase() != Phase::open; }

  /// The first call fixes the mode, and what counts as due. Later ones wait until it has.
  void close(Stop mode, const Clocks& clocks) noexcept {
    Phase seen = Phase::open;
    const Phase next = mode == Stop::run_due ? Phase::reading_clocks : Phase::cancelling;
    if (phase_.compare_exchange_strong(seen, next, std::memory_order_seq_cst,
                                       std::memory_order_seq_cst) &&
        mode == Stop::run_due) {
      cutoff_ = clocks.now();
      phase_.store(Phase::running_due, std::memory_order_seq_cst);  // publishes the cutoff
    }
    while (phase() == Phase::reading_clocks) seam::back_off();
  }

  /// Whether a run that is due at this time may still start.
  [[nodiscard]] bool spares(ClockKind clock, Instant due) const noexcept {
    const Phase seen = phase();
    return seen == Phase::running_due ? due <= cutoff_[clock] : seen != Phase::cancelling;
  }

  /// The readings that say what was due at the stop, for one who has seen Phase::running_due.
  [[nodiscard]] const PerClock<Instant>& cutoff() const noexcept { return cutoff_; }

 private:
  seam::Atomic<Phase> phase_{Phase::open};
  PerClock<Instant> cutoff_{};
};

}  // namespace belfry::detail
