#pragma once

#include <belfry/options.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/correction.hpp"
#include "engine/engine.hpp"
#include "ordering/agenda.hpp"
#include "os/spin_lock.hpp"

namespace belfry::detail {

/// What TimerLoop and VirtualTimers share: their caller plays the timer thread. A call that runs
/// callbacks holds a reference to this, as a callback may destroy the scheduler.
class Threadless : public Driver {
 public:
  Threadless(std::shared_ptr<Engine> engine, const Options& options);

  /// For the scheduler's destructor.
  static void shut_down(const std::shared_ptr<Threadless>& driver) noexcept;

  bool catch_up() noexcept override;

 protected:
  ~Threadless() = default;

  /// The time from now to the next look: `forever` if no timer will ever come due, and empty if no
  /// run is ahead. It is exact as far as the budget goes, and otherwise early.
  [[nodiscard]] std::optional<Duration> time_to_next(Budget budget) noexcept;

  const std::shared_ptr<Engine> engine_;
  Correction correction_;
  /// With no thread to ask, trim must play the timer thread itself, from any thread. So whoever
  /// uses the agenda has the turn, which is never held over user code. No producer needs it.
  SpinLock turn_;
  Agenda agenda_;
};

}  // namespace belfry::detail
