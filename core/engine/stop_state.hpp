#pragma once

// No timer may outlive a stop, even one whose add races it. A stop first sets the stop state, and
// then sweeps the slots and cancels their timers. An add may publish its timer just behind that
// sweep. So it reads the stop state afterwards, and cancels the timer itself if a stop has been
// requested. All of this is sequentially consistent, so no timer escapes both.
//
// Stop::run_due spares the runs that are due. A move, a disarm or the start of a run could turn
// such a timer into one that must not be spared, so these read the stop state in the same way. A
// postponement that sends no command does not read it. To catch those, the timer thread sweeps once
// more after it has dispatched the spared runs.

#include <atomic>
#include <belfry/policy.hpp>
#include <cstdint>

#include "os/seam.hpp"
#include "time/clocks.hpp"

namespace belfry::detail {

class StopState {
 public:
  enum class Stage : std::uint8_t { not_requested, reading_clocks, running_due, cancelling };

  [[nodiscard]] Stage stage() const noexcept { return stage_.load(std::memory_order_seq_cst); }
  [[nodiscard]] bool requested() const noexcept { return stage() != Stage::not_requested; }

  /// Requests the stop. Only the first call returns true, and it fixes the mode and what counts as
  /// due.
  [[nodiscard]] bool request(Stop mode, const Clocks& clocks) noexcept {
    Stage seen = Stage::not_requested;
    const Stage next = mode == Stop::run_due ? Stage::reading_clocks : Stage::cancelling;
    if (!stage_.compare_exchange_strong(seen, next, std::memory_order_seq_cst,
                                        std::memory_order_seq_cst)) {
      return false;
    }
    if (mode == Stop::run_due) {
      cutoff_ = clocks.now();
      stage_.store(Stage::running_due, std::memory_order_seq_cst);  // publishes the cutoff
    }
    return true;
  }

  /// Whether a run that is due at this time may still start.
  [[nodiscard]] bool lets_run(ClockKind clock, Instant due) const noexcept {
    const Stage seen = stage();
    if (seen == Stage::not_requested) [[likely]]
      return true;
    return seen == Stage::running_due ? due <= cutoff_[clock] : seen != Stage::cancelling;
  }

  /// The clock readings that say what was due at the stop. Only a thread that has seen
  /// Stage::running_due may read them.
  [[nodiscard]] const PerClock<Instant>& cutoff() const noexcept { return cutoff_; }

 private:
  seam::Atomic<Stage> stage_{Stage::not_requested};
  PerClock<Instant> cutoff_{};
};

}  // namespace belfry::detail
