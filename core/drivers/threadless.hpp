#pragma once

#include <belfry/detail/hold.hpp>
#include <belfry/options.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/engine.hpp"
#include "ordering/agenda.hpp"
#include "ordering/intake.hpp"
#include "os/spin_lock.hpp"
#include "timer/correction.hpp"

namespace belfry::detail {

/// What TimerLoop and VirtualTimers share: their caller plays the timer thread. A call that runs
/// callbacks keeps a reference to this, as a callback may destroy the scheduler.
class Threadless : public Driver {
 public:
  Threadless(Engine& engine, const Options& options);

  /// For the scheduler's destructor.
  static void shut_down(const std::shared_ptr<Threadless>& driver) noexcept;

  bool catch_up() noexcept override;
  bool show_overdue(const std::function<bool(Claim)>& accept) noexcept override;

 protected:
  ~Threadless() = default;

  /// Call this under the lock, before deciding what to run or how long to sleep.
  void drive(const Call& call) noexcept { engine_->commands.local.drive(call.caller().permit()); }

  const Hold engine_;
  Correction correction_;
  /// With no thread to ask, trim and stats use the agenda themselves, from any thread. So it has a
  /// lock, which is never held over user code. No producer needs it.
  SpinLock agenda_lock_;
  Agenda agenda_;
  Intake intake_;
};

}  // namespace belfry::detail
